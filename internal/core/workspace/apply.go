package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ApplyOptions say how much of a change to bring in, and where to.
type ApplyOptions struct {
	// Paths, unless there are none, are the only files and directories to bring. They
	// are no patterns. A relative one starts at the caller's directory if that is in
	// the checkout, and otherwise at the top of the checkout.
	Paths []string
	// Branch names a new branch, which gets the change as one commit. The checkout's
	// files stay as they are. Only a person may ask for one.
	Branch string
	// DryRun changes nothing, and gives the answer or the refusal that a real run would.
	DryRun bool
}

// Applied is what Apply did.
type Applied struct {
	ID       string `json:"id"`
	Checkout string `json:"checkout"`
	// Files is empty if the child has changed nothing, or nothing new.
	Files []driver.FileChange `json:"files"`
	// LeftOut is as in Changes.
	LeftOut []string `json:"leftOut,omitempty"`
	// Already is set if an earlier Apply had brought in all that was asked for.
	Already bool `json:"alreadyApplied"`
	// Remaining counts the changed files that are still to be brought, as the paths did not select them.
	Remaining int `json:"remaining,omitempty"`
	// Branch is the new branch. It is at Commit, which is on top of Parent. A dry run has no Commit.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	Parent string `json:"parent,omitempty"`
	DryRun bool   `json:"dryRun,omitempty"`
}

// Apply brings a settled child's change into its checkout, as far as the caller may write.
func (t *Trees) Apply(ctx context.Context, view ledger.View, id string, options ApplyOptions) (Applied, error) {
	child, place, err := worktreeOf(view, id)
	if err != nil {
		return Applied{}, err
	}
	authority, err := view.Authority()
	if err == nil {
		err = cmp.Or(view.MayChange(child.ID), authority.MayApply(child.ID, place.Origin))
	}
	if err == nil && options.Branch != "" {
		err = authority.MustBePerson("make a branch")
	}
	if err != nil {
		return Applied{}, err
	}
	if err := t.Restore(ctx, place.Checkout); err != nil {
		return Applied{}, err
	}
	t.Recover() // Another child's change may be half in the checkout.
	applied := Applied{ID: child.ID, Checkout: place.Checkout, DryRun: options.DryRun}
	err = t.inspect(child.ID, func(_ context.Context, tree *worktree.Tree, diff worktree.Diff) (err error) {
		if t.InUse(child.ID, "") {
			return driver.Errorf(driver.CodeInvalidRequest, "child %s, or another in its worktree, is still running and may be halfway through a change; wait for it, or stop it", child.ID)
		}
		if authority.Role == policy.Person && t.Home.TreeOwner(authority.Workspace) == "" {
			if err := tree.Follow(ctx, authority.Workspace); err != nil {
				return err
			}
		}
		applied.Checkout = tree.Target()
		how := worktree.Delivery{DryRun: options.DryRun, Vet: func(path string) error { return authority.MayChange(place.Origin, path) }}
		if how.Paths, err = fromTop(tree.Target(), authority.Workspace, options.Paths); err != nil {
			return err
		}
		var outcome worktree.Outcome
		if options.Branch != "" {
			outcome, err = diff.Branch(ctx, options.Branch, commitMessage(child), how)
		} else {
			outcome, err = t.intoFiles(ctx, child.ID, tree, diff, how)
		}
		applied.Files, applied.LeftOut, applied.Remaining = fileChanges(outcome.Changes), diff.LeftOut, outcome.Remaining
		applied.Already = len(outcome.Changes) == 0 && len(diff.Changes) > 0
		if outcome.Parent != "" {
			applied.Branch, applied.Commit, applied.Parent = options.Branch, outcome.Commit, outcome.Parent
		}
		return err
	})
	if err != nil {
		return Applied{}, refusal(err, applied, place, options)
	}
	return applied, nil
}

func (t *Trees) intoFiles(ctx context.Context, id string, tree *worktree.Tree, diff worktree.Diff, how worktree.Delivery) (outcome worktree.Outcome, err error) {
	err = t.marked(ctx, id, tree, func() (err error) {
		outcome, err = diff.Apply(ctx, how)
		return err
	})
	if names := tree.EditedOver(ctx); err == nil && names != nil {
		t.Say("These files were applied earlier, and you have since changed the same places, so they stay as they are: %s.", quoteSome(names))
	}
	return outcome, err
}

// fromTop returns the named paths as they start at the top of the checkout. dir is the caller's directory.
func fromTop(checkout, dir string, named []string) (selected worktree.Paths, _ error) {
	if !paths.Inside(checkout, dir) {
		dir = checkout
	}
	for _, path := range named {
		full := filepath.Clean(path)
		if !filepath.IsAbs(path) {
			full = filepath.Join(dir, path)
		} else if resolved, err := filepath.EvalSymlinks(filepath.Dir(full)); err == nil && !paths.Inside(checkout, full) {
			full = filepath.Join(resolved, filepath.Base(full))
		}
		if path == "" || !paths.Inside(checkout, full) {
			return nil, driver.Errorf(driver.CodeInvalidRequest, "nothing was applied: %q is no path in the checkout %s; name a changed file, or a directory with some", path, checkout)
		}
		relative, _ := filepath.Rel(checkout, full) // It is inside.
		selected = append(selected, relative)
	}
	return selected, nil
}

func commitMessage(child task.Child) string {
	return fmt.Sprintf("%s\n\nThe work of child %s, on %s.\n", cmp.Or(child.Label, "Apply a child's change"), child.ID, child.Provider)
}

// refusal gives a worktree's error its code and its remedy.
func refusal(err error, applied Applied, place driver.Worktree, options ApplyOptions) error {
	if unmatched, ok := errors.AsType[worktree.Unmatched](err); ok {
		return driver.Errorf(driver.CodeInvalidRequest, "nothing was applied: child %s has changed nothing at %s, counted from the top of the checkout; name a changed file, or a directory with some",
			applied.ID, quoteSome(unmatched))
	}
	if reason, ok := errors.AsType[worktree.BranchError](err); ok {
		return driver.Errorf(driver.CodeInvalidRequest, "no branch was made: %v", reason)
	}
	conflicts, ok := errors.AsType[worktree.Conflicts](err)
	switch {
	case !ok:
		return err
	case options.Branch != "":
		return driver.Errorf(driver.CodeConflict, "no branch was made: the change of child %s builds on what no commit of %s has, such as uncommitted work or a submodule's files: %s. "+
			"Commit that work first, or apply the change without a branch. If you have changed the same places since the child started, neither helps: take its work from %s",
			applied.ID, applied.Checkout, quoteSome(conflicts), place.Path)
	case len(options.Paths) > 0:
		return driver.Errorf(driver.CodeConflict, "nothing was applied: these files of %s stand in the way, or have changed in the same places since child %s started: %s. "+
			"The child's work is still in %s; choose other paths, or merge it by hand", applied.Checkout, applied.ID, quoteSome(conflicts), place.Path)
	}
	return driver.Errorf(driver.CodeConflict, "nothing was applied: since child %s started, %s has changed in the same places: %s. "+
		"The child's work is still in %s; merge it by hand, or undo the other change and apply again", applied.ID, applied.Checkout, quoteSome(conflicts), place.Path)
}
