// Package prune deletes trees of children, the old ones or a named one, with their
// transcripts and worktrees, and gives their space back. It frees old build caches too.
package prune

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Options say which trees to delete.
type Options struct {
	// OlderThan spares a tree that was live, or a build cache that was used, more recently than this.
	OlderThan time.Duration
	// Chats deletes chats too. They are spared otherwise, as an editor lists them.
	Chats bool
	// Unapplied deletes worktrees whose work was never applied, or is only ignored files, too.
	Unapplied bool
	// DryRun deletes nothing.
	DryRun bool
}

// Pruned lists the ids of children, and counts caches.
type Pruned struct {
	Deleted []string `json:"pruned"`
	// Unapplied are those whose trees stay for the work in their worktrees.
	Unapplied []string `json:"unapplied"`
	// Caches counts the build caches that were deleted.
	Caches int `json:"caches,omitempty"`
}

// Run deletes the settled trees that the options allow. If ctx ends first, it returns
// what it has deleted so far.
func Run(ctx context.Context, caller policy.Caller, trees *workspace.Trees, options Options) (Pruned, error) {
	if err := caller.MustBePerson("prune"); err != nil {
		return Pruned{}, err
	}
	children, err := trees.Ledger.As(caller).List(ledger.ScopeAll)
	if err != nil {
		return Pruned{}, err
	}
	cutoff := time.Now().Add(-options.OlderThan)
	pruned := Pruned{Deleted: []string{}, Unapplied: []string{}}
	spared := map[string]bool{}
	var tops []string
	// Ahead of the transactions, which git would hold up.
	for _, child := range children {
		if child.Parent == "" && (child.Mode != task.ChatMode || options.Chats) {
			tops = append(tops, child.ID)
		}
		switch {
		case ctx.Err() != nil:
			return pruned, ctx.Err()
		case !trees.Has(child.ID) || child.State != ledger.Settled || child.Updated.After(cutoff):
		case trees.InUse(child.ID, ""):
			spared[child.ID] = true
		case !options.Unapplied && trees.HoldsWork(child.ID):
			spared[child.ID], pruned.Unapplied = true, append(pruned.Unapplied, child.ID)
		}
	}
	// A few trees at a time, so that running children get their turn to write.
	for batch := range slices.Chunk(tops, 100) {
		if ctx.Err() != nil {
			return pruned, ctx.Err()
		}
		ids, err := trees.Ledger.DeleteTrees(batch, ledger.Sparing{After: cutoff, Children: spared, Undelivered: true}, options.DryRun)
		if len(ids) > 0 && !options.DryRun {
			err = trees.Ledger.RemoveBackups()
		}
		if pruned.Deleted = append(pruned.Deleted, ids...); err != nil {
			return pruned, err
		}
	}
	// Files first: on a full disk, the store needs their space to shrink.
	pruned.Caches, err = freeCaches(ctx, trees, cutoff, options.DryRun)
	swept := errors.Join(err, sweep(trees, options, &pruned))
	if options.DryRun {
		return pruned, swept
	}
	return pruned, errors.Join(swept, freeStates(trees), compact(ctx, trees))
}

func compact(ctx context.Context, trees *workspace.Trees) error {
	thorough, err := trees.Ledger.Compact(ctx)
	if !thorough && err == nil {
		trees.Say("The store could not be rewritten, as it is in use or the disk has no room. Until a later prune it may keep its size, and pieces of the deleted text.")
	}
	return err
}

// sweep removes the worktrees that have no child. One that is being made has its child
// already. One with work in it is reported, as its child may be lost but not pruned.
func sweep(trees *workspace.Trees, options Options, pruned *Pruned) (err error) {
	entries, _ := os.ReadDir(trees.Home.Trees()) // There may be none yet.
	for _, entry := range entries {
		id := entry.Name()
		if _, missing := trees.Ledger.Find(id); driver.CodeOf(missing) != driver.CodeNotFound {
			continue
		}
		switch listed := slices.Contains(pruned.Deleted, id); {
		case listed && options.Unapplied, !trees.HoldsWork(id):
		case !options.Unapplied:
			pruned.Unapplied = append(pruned.Unapplied, id)
			continue
		default:
			pruned.Deleted = append(pruned.Deleted, id)
		}
		if !options.DryRun {
			err = errors.Join(err, trees.Remove(id))
		}
	}
	return err
}
