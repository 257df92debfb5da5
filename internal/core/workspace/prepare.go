package workspace

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
)

// Prepare runs setup in a child's new worktree. What it writes is no part of the child's
// change, even if it fails or this process dies, but only after a success is the worktree
// fit for use. Others may look at the worktree meanwhile.
func (t *Trees) Prepare(ctx context.Context, id string, setup func() error) error {
	if err := t.with(id, func(tree *worktree.Tree) error { return tree.BeginSetup(ctx) }); err != nil {
		return err
	}
	if err := setup(); err != nil {
		return err
	}
	return t.with(id, func(tree *worktree.Tree) error { return tree.EndSetup(ctx) })
}
