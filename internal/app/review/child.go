package review

import (
	"context"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// OfChild returns what a settled child has changed in its worktree.
func OfChild(ctx context.Context, me *seam.Caller, id string, env []string) (Change, error) {
	child, err := me.Get(id)
	switch {
	case err != nil:
		return Change{}, err
	case child.Worktree == nil:
		return Change{}, refusal(ctx, "child %s has no worktree, so its work cannot be told from other work in %s; name that directory instead, to review all of it", child.ID, child.Workspace)
	case child.State != seam.Settled:
		return Change{}, refusal(ctx, "child %s is still running, and may be halfway through a change; wait for it, or stop it", child.ID)
	}
	changes, err := me.Diff(ctx, child.ID)
	if err != nil {
		return Change{}, err
	}
	return ofPatch(ctx, changes, env)
}

func ofPatch(ctx context.Context, changes seam.Changes, env []string) (Change, error) {
	if len(changes.Files) > maxFiles {
		return Change{}, tooMany(ctx, len(changes.Files))
	}
	diffs := git.ByFile(changes.Patch)
	if len(diffs) != len(changes.Files) {
		return Change{}, fmt.Errorf("the patch of child %s has %d files, where %d have changed", changes.ID, len(diffs), len(changes.Files))
	}
	c := Change{Root: changes.Path, Base: changes.Base, Child: changes.ID, edits: editsOf(changes.Files)}
	// The worktree's own repository knows no filter.
	isFiltered, err := withFilter(ctx, gitIn(changes.Checkout, env), c.edits)
	if err != nil {
		return Change{}, fmt.Errorf("cannot tell which files have a filter in %s: %w", changes.Checkout, err)
	}
	for i, e := range c.edits {
		if !isFiltered(e) {
			c.edits[i].diff = showable(diffs[i])
		}
	}
	if err := c.withhold(changes.Checkout, env); err != nil {
		return Change{}, err
	}
	c.settle()
	return c, nil
}
