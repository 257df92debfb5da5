package ledger

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// Sparing says what keeps a settled tree from being deleted.
type Sparing struct {
	// After spares a tree that has been live since then.
	After time.Time
	// Children spares the trees that hold them.
	Children map[string]bool
	// Undelivered spares a tree in which a sent message waits.
	Undelivered bool
}

// DeleteTrees deletes those of the trees with these tops that are settled and not spared,
// all but what they spent. It returns the ids of their children. With dryRun it deletes nothing.
func (l *Ledger) DeleteTrees(tops []string, spare Sparing, dryRun bool) (ids []string, err error) {
	transact := l.writeVital
	if dryRun {
		transact = l.read
	}
	err = transact(func(tx *store.Tx) error {
		ids = nil
		for _, top := range tops {
			tree := prunable(tx, top, spare)
			if ids = append(ids, idsOf(tree)...); dryRun {
				continue
			}
			keepExpenses(tx, tree)
			for _, child := range tree {
				tx.Unlist(child)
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
func prunable(tx *store.Tx, id string, spare Sparing) []*store.Child {
	top := tx.Child(id)
	if top == nil {
		return nil
	}
	tree := treeOf(tx, top)
	for _, child := range tree {
		if child.Phase != store.Settled || child.SinceMs > spare.After.UnixMilli() || spare.Children[child.ID] ||
			spare.Undelivered && len(undelivered(tx, child.ID)) > 0 {
			return nil
		}
	}
	return tree
}

// undelivered returns the sent messages that no turn of the child has taken.
func undelivered(tx *store.Tx, child string) []*store.Message {
	return slices.DeleteFunc(tx.Pending(child), func(m *store.Message) bool { return m.Kind != kindMessage })
}

// SettledTree returns the ids of the tree that id heads, and those of them for which a sent
// message waits. It refuses a part of a tree, and one that is at work.
func (v View) SettledTree(id string) (ids, withMail []string, err error) {
	err = v.read(id, func(tx *store.Tx, top *store.Child) error {
		if err := cmp.Or(mustBeTop(tx, top), mustBeSettled(tx, top)); err != nil {
			return err
		}
		ids = idsOf(treeOf(tx, top))
		withMail = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return len(undelivered(tx, id)) == 0 })
		return nil
	})
	return ids, withMail, err
}

// BeforeAllLive returns limit, or the time since which a child has been live if that is earlier.
func (l *Ledger) BeforeAllLive(limit time.Time) (time.Time, error) {
	err := l.read(func(tx *store.Tx) error {
		for _, child := range tx.Live() {
			// The clock of a file's times may be coarser than ours.
			if since := time.UnixMilli(child.SinceMs).Add(-time.Second); since.Before(limit) {
				limit = since
			}
		}
		return nil
	})
	return limit, err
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
