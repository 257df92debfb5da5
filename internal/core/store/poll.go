package store

import (
	"time"

	"github.com/fsnotify/fsnotify"
)

// Writes by other processes are found by reading a counter, which cannot miss one. A
// process that has waited for a while reads it less and less often, and has the kernel
// tell it when someone writes to the log. That is only a hint to read sooner, as a
// commit shows a moment after its last write.
const (
	pollInterval = 10 * time.Millisecond
	// dozeAfter spares short commands the milliseconds that ending a notification takes.
	dozeAfter = 3 * time.Second
	// The longest pauses, with the kernel's hints and without.
	longestDoze = 2 * time.Second
	longestNap  = 100 * time.Millisecond
)

// Hints can be turned off by a test whose fake clock would wait for the kernel for ever.
var Hints = true

// poll wakes every watcher after each write by another process, until idle is closed.
func (db *DB) poll(idle <-chan struct{}) {
	var hints *fsnotify.Watcher
	began, longest := time.Now(), pollInterval
	// The first poll always wakes, as a write may have come just before it.
	for seen, pause := int64(-1), pollInterval; ; {
		if longest == pollInterval && time.Since(began) > dozeAfter {
			if hints, longest = db.hints(); hints != nil {
				defer func() { _ = hints.Close() }()
			}
		}
		var written <-chan fsnotify.Event
		var overflowed <-chan error
		if hints != nil && pause > 2*pollInterval {
			written, overflowed = hints.Events, hints.Errors
		}
		select {
		case <-idle:
			return
		case <-time.After(pause):
			pause = min(pause*3/2, longest)
		case <-written:
			pause = pollInterval
		case <-overflowed:
			pause = pollInterval
		}
		var current int64
		// Watchers meet any error for themselves when they look.
		err := db.use(func(tx *Tx) error { current = scalar[int64](tx, "PRAGMA data_version"); return nil })
		if err != nil || current != seen {
			seen, pause = current, pollInterval
			db.WakeAll()
		}
	}
}

// hints returns nil if the kernel gives none, as when the user has too many watches.
func (db *DB) hints() (_ *fsnotify.Watcher, longestPause time.Duration) {
	if !Hints {
		return nil, longestNap
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, longestNap
	}
	// Not the database or its directory: on macOS a watch opens the files, and
	// closing them would drop SQLite's locks. The log has none.
	if err := watcher.Add(db.path + "-wal"); err != nil {
		_ = watcher.Close()
		return nil, longestNap
	}
	return watcher, longestDoze
}
