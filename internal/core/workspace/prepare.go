package workspace

import "context"

// Prepare runs setup in a child's new worktree. What it writes is no part of the child's change.
func (t *Trees) Prepare(_ context.Context, _ string, setup func() error) error { return setup() }
