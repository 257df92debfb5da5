package ledger

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// DeleteTrees deletes those of the trees with these tops that have been settled since
// before cutoff, and hold no sent message and none of the spared children. It returns
// the ids of their children. With dryRun it deletes nothing.
func (l *Ledger) DeleteTrees(tops []string, cutoff time.Time, spared map[string]bool, dryRun bool) (ids []string, err error) {
	transact := l.writeVital
	if dryRun {
		transact = l.read
	}
	err = transact(func(tx *store.Tx) error {
		ids = nil
		for _, top := range tops {
			for _, child := range prunable(tx, top, cutoff, spared) {
				if ids = append(ids, child.ID); !dryRun {
					tx.Unlist(child)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// prunable returns the whole tree, or nothing.
func prunable(tx *store.Tx, id string, cutoff time.Time, spared map[string]bool) []*store.Child {
	top := tx.Child(id)
	if top == nil {
		return nil
	}
	tree, sent := treeOf(tx, top), func(m *store.Message) bool { return m.Kind == kindMessage }
	for _, child := range tree {
		if child.Phase != store.Settled || child.SinceMs > cutoff.UnixMilli() || spared[child.ID] || slices.ContainsFunc(tx.Pending(child.ID), sent) {
			return nil
		}
	}
	return tree
}

// RemoveBackups deletes the copies of the store that upgrades have made, which would
// keep the text of deleted trees.
func (l *Ledger) RemoveBackups() error { return l.db.RemoveBackups() }

// Compact gives back the space of the deleted trees, and removes what owners left
// when they died before recording a claim or after recording its end. Unless thorough,
// some of the deleted text may still be in the store.
func (l *Ledger) Compact(ctx context.Context) (thorough bool, err error) {
	entries, _ := os.ReadDir(l.home.Runs()) // There may be none yet.
	for _, entry := range entries {
		// A new directory gets its lease a moment after it is made.
		info, err := entry.Info()
		if run := l.home.Run(entry.Name()); err == nil && time.Since(info.ModTime()) > time.Minute && !proc.Held(run.Lease()) {
			run.Remove()
		}
	}
	return l.db.Compact(ctx)
}
