package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Each step of Compact changes about 1 MiB at most, so the reserve has room for it.
const (
	eventsPerStep = 200
	pagesPerStep  = 128
)

// maxRewriteInUse is the size past which a rewrite would keep live children from the
// store for too long.
const maxRewriteInUse = 256 << 20

// Compact deletes the transcripts that Unlist has left, gives their space back to the
// disk, and rewrites the store so that no deleted text stays in it. thorough is false
// if it had to do without that: there was no room, a large store was in use, or another
// process kept reading.
func (db *DB) Compact(ctx context.Context) (thorough bool, err error) {
	defer db.Provision()
	var orphans []*string
	var shrinks, hasGaps, rewritable bool
	err = db.View(func(tx *Tx) error {
		orphans = query(tx, func(id *string) []any { return []any{id} }, "SELECT child FROM events GROUP BY child HAVING child NOT IN (SELECT id FROM children)")
		shrinks = scalar[bool](tx, "SELECT auto_vacuum != 0 FROM pragma_auto_vacuum")
		hasGaps = scalar[int](tx, "PRAGMA freelist_count") > 0
		return nil
	})
	if err != nil || orphans == nil && !hasGaps {
		return true, err
	}
	for some := range slices.Chunk(orphans, eventsPerStep) {
		list, _ := json.Marshal(some) // Strings cannot fail.
		err := db.inSteps(ctx, func(tx *Tx) (more bool) {
			tx.exec("DELETE FROM events WHERE seq IN (SELECT seq FROM events WHERE child IN (SELECT value FROM json_each(?)) LIMIT ?)", string(list), eventsPerStep)
			more = scalar[int](tx, "SELECT changes()") == eventsPerStep
			tx.shrink()
			return more
		})
		if err != nil {
			return false, err
		}
	}
	err = db.inSteps(ctx, func(tx *Tx) (more bool) {
		tx.shrink()
		rewritable = len(tx.Activations()) == 0 ||
			scalar[int64](tx, "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size") <= maxRewriteInUse
		return shrinks && scalar[int](tx, "PRAGMA freelist_count") > 0
	})
	if err != nil {
		return false, err
	}
	if rewritable {
		// A store of the first format learns to shrink only by this.
		err = db.execute("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
	}
	brief, cancel := context.WithCancel(ctx)
	cancel()
	err = errors.Join(err, persist(brief, func() error {
		return db.use(func(tx *Tx) error {
			if !tx.emptyLog() {
				return ErrBusy
			}
			return nil
		})
	}))
	if errors.Is(err, ErrFull) || errors.Is(err, ErrBusy) {
		return false, nil
	}
	return rewritable, err
}

// inSteps repeats step while there is more to do. It empties the log before each, so
// that they all use the same space.
func (db *DB) inSteps(ctx context.Context, step func(*Tx) (more bool)) (err error) {
	for more := true; more && err == nil; err = cmp.Or(err, ctx.Err()) {
		// On a full disk this fails until the steps have made the database short enough.
		_ = db.use(func(tx *Tx) error { tx.emptyLog(); return nil })
		err = db.UpdateVital(ctx, func(tx *Tx) error { more = step(tx); return nil })
	}
	return err
}

// shrink cuts some free pages off the end of the database.
func (tx *Tx) shrink() {
	query(tx, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pagesPerStep))
}

// emptyLog moves the write-ahead log into the database, unless another process is using it.
func (tx *Tx) emptyLog() (done bool) {
	type report struct {
		busy          bool
		logged, moved int
	}
	r := first(query(tx, func(r *report) []any { return []any{&r.busy, &r.logged, &r.moved} }, "PRAGMA wal_checkpoint(TRUNCATE)"))
	return r != nil && !r.busy
}
