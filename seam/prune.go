package seam

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// PruneOptions say which trees to delete.
type PruneOptions struct {
	// OlderThan spares a tree that was live more recently than this.
	OlderThan time.Duration
	// Chats deletes chats too. They are spared otherwise, as an editor lists them.
	Chats bool
	// Unapplied deletes worktrees whose work was never applied, or is only ignored files, too.
	Unapplied bool
	// DryRun deletes nothing.
	DryRun bool
}

// Pruned lists the ids of children.
type Pruned struct {
	Deleted []string `json:"pruned"`
	// Unapplied are those whose trees stay for the work in their worktrees.
	Unapplied []string `json:"unapplied"`
}

// Prune deletes the settled trees of every workspace, with their transcripts,
// results and worktrees. It spares a tree in which a sent message still waits, or
// a worktree holds unapplied work or is in use. Only a person may prune. If ctx
// ends first, it returns what it has deleted so far.
func (c *Caller) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	if err := c.mustBePerson("prune"); err != nil {
		return Pruned{}, err
	}
	s := c.service
	children, err := c.List(ScopeAll)
	if err != nil {
		return Pruned{}, err
	}
	cutoff := time.Now().Add(-options.OlderThan).UnixMilli()
	pruned := Pruned{Deleted: []string{}, Unapplied: []string{}}
	spared := map[string]bool{}
	// Ahead of the transactions, which git would hold up.
	for _, child := range children {
		switch {
		case ctx.Err() != nil:
			return pruned, ctx.Err()
		case s.treeOwner(child.Workspace) != child.ID || child.State != Settled || child.Updated.UnixMilli() > cutoff:
		case s.inUse(child.ID, ""):
			spared[child.ID] = true
		case !options.Unapplied && s.holdsWork(child.ID):
			spared[child.ID], pruned.Unapplied = true, append(pruned.Unapplied, child.ID)
		}
	}
	// A few trees at a time, so that running children get their turn to write.
	for batch := range slices.Chunk(children, 100) {
		if ctx.Err() != nil {
			return pruned, ctx.Err()
		}
		var ids []string
		err := s.db.Update(func(tx *store.Tx) error {
			for _, top := range batch {
				if top.Parent != "" || top.Mode == ChatMode && !options.Chats {
					continue
				}
				for _, child := range prunable(tx, top, cutoff, spared) {
					ids = append(ids, child.ID)
					if !options.DryRun {
						tx.Delete(child)
					}
				}
			}
			return nil
		})
		if err != nil {
			return pruned, err
		}
		pruned.Deleted = append(pruned.Deleted, ids...)
	}
	if options.DryRun {
		return pruned, nil
	}
	s.sweepRunDirs()
	return pruned, s.sweepTrees(options.Unapplied)
}

// holdsWork reports whether a worktree has unapplied changes, or may have. With
// no change at all, its ignored files are the work.
func (s *Service) holdsWork(id string) (holds bool) {
	err := s.inspect(id, func(ctx context.Context, tree *worktree.Tree, diff worktree.Diff) error {
		if len(diff.Changes) > 0 {
			holds = diff.Unapplied
		} else {
			holds = !tree.Vacant() && !diff.Disposable(ctx)
		}
		return nil
	})
	return holds || err != nil && CodeOf(err) != CodeNotFound
}

// sweepTrees removes the worktrees that have no child. One that is being made has
// its child already.
func (s *Service) sweepTrees(unapplied bool) (err error) {
	entries, _ := os.ReadDir(s.treeDirs()) // There may be none yet.
	for _, entry := range entries {
		id := entry.Name()
		if CodeOf(s.viewChild(id, func(*store.Tx, *store.Child) {})) == CodeNotFound && (unapplied || !s.holdsWork(id)) {
			err = errors.Join(err, worktree.Remove(s.treeDir(id)))
		}
	}
	return err
}

// prunable returns the whole tree, or nothing.
func prunable(tx *store.Tx, top Child, cutoff int64, spared map[string]bool) []*store.Child {
	tree := append(these(top.ID)(tx), tx.Descendants(top.ID)...)
	sent := func(m *store.Message) bool { return m.Kind == kindMessage }
	for _, child := range tree {
		if child.Phase != phaseSettled || child.SinceMs > cutoff || spared[child.ID] || slices.ContainsFunc(tx.Pending(child.ID), sent) {
			return nil
		}
	}
	return tree
}

// sweepRunDirs removes what owners left when they died before recording a claim
// or after recording its end.
func (s *Service) sweepRunDirs() {
	entries, _ := os.ReadDir(s.runDirs()) // There may be none yet.
	for _, entry := range entries {
		// A new directory gets its lease a moment after it is made.
		info, err := entry.Info()
		if dir := s.runDir(entry.Name()); err == nil && time.Since(info.ModTime()) > time.Minute && !proc.Held(dir.lease()) {
			dir.remove()
		}
	}
}
