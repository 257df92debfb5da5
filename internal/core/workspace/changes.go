package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Changes are all that a child has changed in its worktree, committed or not.
type Changes struct {
	ID string `json:"id"`
	driver.Worktree
	// Unapplied is set if Apply has something to bring into the checkout.
	Unapplied bool `json:"unapplied"`
	// LeftOut are the child's new files that are no part of the change: those whose names
	// git refuses, and empty read-only ones, which a sandbox leaves behind.
	LeftOut []string `json:"leftOut,omitempty"`
	// Patch is in the form that git apply takes. It holds the files' own bytes,
	// which need not be UTF-8.
	Patch string `json:"patch"`
}

// Diff returns the change that a child in a worktree has made so far.
func (t *Trees) Diff(ctx context.Context, view ledger.View, id string) (Changes, error) {
	child, place, err := worktreeOf(view, id)
	if err != nil {
		return Changes{}, err
	}
	result := Changes{ID: child.ID, Worktree: place}
	err = t.inspect(child.ID, func(_ context.Context, _ *worktree.Tree, diff worktree.Diff) (err error) {
		result.Files, result.LeftOut, result.Unapplied = fileChanges(diff.Changes), diff.LeftOut, diff.Pending(ctx)
		result.Patch, err = diff.Patch(ctx)
		return err
	})
	return result, err
}

// Applied is what Apply did.
type Applied struct {
	ID       string `json:"id"`
	Checkout string `json:"checkout"`
	// Files is empty if the child has changed nothing, or nothing new.
	Files []driver.FileChange `json:"files"`
	// LeftOut is as in Changes.
	LeftOut []string `json:"leftOut,omitempty"`
	// Already is set if an earlier Apply had brought in all of the change.
	Already bool `json:"alreadyApplied"`
}

// Apply brings a settled child's change into its checkout, as far as the caller may write.
func (t *Trees) Apply(ctx context.Context, view ledger.View, id string) (Applied, error) {
	child, place, err := worktreeOf(view, id)
	if err != nil {
		return Applied{}, err
	}
	authority, err := view.Authority()
	if err == nil {
		err = authority.MayApply(child.ID, place.Origin)
	}
	if err != nil {
		return Applied{}, err
	}
	if err := t.Restore(ctx, place.Checkout); err != nil {
		return Applied{}, err
	}
	t.Recover() // Another child's change may be half in the checkout.
	applied := Applied{ID: child.ID, Checkout: place.Checkout, Files: []driver.FileChange{}}
	err = t.inspect(child.ID, func(_ context.Context, tree *worktree.Tree, diff worktree.Diff) error {
		if t.InUse(child.ID, "") {
			return driver.Errorf(driver.CodeInvalidRequest, "child %s, or another in its worktree, is still running and may be halfway through a change; wait for it, or stop it", child.ID)
		}
		if authority.Role == policy.Person && t.Home.TreeOwner(authority.Workspace) == "" {
			if err := tree.Follow(ctx, authority.Workspace); err != nil {
				return err
			}
		}
		applied.Checkout = tree.Target()
		return t.marked(ctx, child.ID, tree, func() error {
			changes, err := diff.Apply(ctx, func(path string) error { return authority.MayChange(place.Origin, path) })
			applied.Files, applied.LeftOut = fileChanges(changes), diff.LeftOut
			if names := tree.EditedOver(ctx); err == nil && names != nil {
				t.Say("These files were applied earlier, and you have since changed the same places, so they stay as they are: %s.", quoteSome(names))
			}
			applied.Already = err == nil && len(changes) == 0 && len(diff.Changes) > 0
			return err
		})
	})
	if conflicts, ok := errors.AsType[worktree.Conflicts](err); ok {
		return Applied{}, driver.Errorf(driver.CodeConflict, "nothing was applied: since child %s started, %s has changed in the same places: %s. "+
			"The child's work is still in %s; merge it by hand, or undo the other change and apply again", child.ID, applied.Checkout, quoteSome(conflicts), place.Path)
	}
	return applied, err
}

func quoteSome(paths []string) string {
	const most = 50
	var quoted []string
	for _, path := range paths[:min(len(paths), most)] {
		quoted = append(quoted, fmt.Sprintf("%q", path))
	}
	if len(paths) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(quoted, ", ")
}

func worktreeOf(view ledger.View, id string) (task.Child, driver.Worktree, error) {
	child, err := view.LookUp(id)
	if err = cmp.Or(err, child.Unreadable); err != nil {
		return task.Child{}, driver.Worktree{}, err
	}
	if child.Descriptor.Worktree == nil {
		return task.Child{}, driver.Worktree{}, driver.Errorf(driver.CodeInvalidRequest, "child %s has no worktree of its own; whatever it changed is already in %s", child.ID, child.Workspace)
	}
	return child, *child.Descriptor.Worktree, nil
}
