package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Each step of Compact changes about 2 MiB at most, so the reserve has room for it.
const (
	eventsPerStep = 500
	pagesPerStep  = 256
)

// maxRewriteInUse is the size past which a rewrite would keep live children from the
// store for too long.
const maxRewriteInUse = 256 << 20

// Compact deletes the transcripts that Unlist has left, gives their space back to the
// disk, and rewrites the store so that no deleted text stays in it. It does without
// the rewrite if the disk has no room for that, or if a large store is in use.
func (db *DB) Compact(ctx context.Context) error {
	defer db.Provision()
	var orphans []*string
	var shrinks, rewritable bool
	err := db.View(func(tx *Tx) error {
		orphans = query(tx, func(id *string) []any { return []any{id} }, "SELECT child FROM events GROUP BY child HAVING child NOT IN (SELECT id FROM children)")
		shrinks = scalar[bool](tx, "SELECT auto_vacuum != 0 FROM pragma_auto_vacuum")
		return nil
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(orphans, eventsPerStep) {
		list, _ := json.Marshal(some) // Strings cannot fail.
		err := db.inSteps(ctx, func(tx *Tx) (more bool) {
			tx.exec("DELETE FROM events WHERE seq IN (SELECT seq FROM events WHERE child IN (SELECT value FROM json_each(?)) LIMIT ?)", string(list), eventsPerStep)
			return scalar[int](tx, "SELECT changes()") == eventsPerStep
		})
		if err != nil {
			return err
		}
	}
	err = db.inSteps(ctx, func(tx *Tx) (more bool) {
		query(tx, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pagesPerStep))
		rewritable = len(tx.Activations()) == 0 ||
			scalar[int64](tx, "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size") <= maxRewriteInUse
		return shrinks && scalar[int](tx, "PRAGMA freelist_count") > 0
	})
	if err == nil && rewritable {
		// A store of the first format learns to shrink only by this.
		if err = db.execute("PRAGMA auto_vacuum = INCREMENTAL; VACUUM"); shrinks && errors.Is(err, ErrFull) {
			err = nil
		}
	}
	return cmp.Or(err, db.vitally(func(tx *Tx) {
		if !tx.emptyLog() {
			tx.err = cmp.Or(tx.err, ErrBusy)
		}
	}))
}

// inSteps repeats step while there is more to do. It empties the log before each, so
// that they all use the same space.
func (db *DB) inSteps(ctx context.Context, step func(*Tx) (more bool)) error {
	for more := true; more; {
		if err := cmp.Or(ctx.Err(), db.vitally(func(tx *Tx) { tx.emptyLog() })); err != nil {
			return err
		}
		if err := db.UpdateVital(ctx, func(tx *Tx) error { more = step(tx); return nil }); err != nil {
			return err
		}
	}
	return nil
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
