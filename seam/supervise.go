package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/prune"
)

// Questions returns those of every child, oldest first. Only a person may ask.
func (c *Caller) Questions() ([]Question, error) {
	return c.view().Questions()
}

// Decide answers the question that id, or a unique prefix of it, names. It takes
// no child's id, as the child may have moved on to a request that the person has
// not seen. Only a person may decide.
func (c *Caller) Decide(id string, allow bool) (Question, error) {
	return c.view().Decide(id, allow)
}

// Withdraw removes a waiting message, or refuses with CodeConflict if the child
// may have seen it. Only a person may withdraw.
func (c *Caller) Withdraw(id, messageID string) error {
	return c.view().Withdraw(id, messageID)
}

// Archive puts away the tree that the child heads, or with false brings it back.
// Nothing is deleted: the tree only leaves ScopeWorkspace and ScopeBelow, until any
// of it is resumed. A tree with live children is refused with CodeConflict. Only a
// person may archive.
func (c *Caller) Archive(id string, archived bool) error {
	return c.view().Archive(id, archived)
}

// Share lets any host that has its id read and fork the tree that the child heads, or with
// false takes that back. No host can give it work or end it, or apply its change but by
// way of a fork of its own. Only a person may share.
func (c *Caller) Share(id string, shared bool) error {
	return c.view().Share(id, shared)
}

// Remove deletes the trees that the children head, as Prune would, and returns the ids
// of all that it deleted. It refuses with CodeConflict, and deletes none, if one is at
// work or its worktree is in use, and without force, if a sent message still waits in
// one or a worktree holds unapplied work. Only a person may remove.
func (c *Caller) Remove(ctx context.Context, ids []string, force bool) ([]string, error) {
	return prune.Remove(ctx, c.who, c.service.desk.Trees, ids, force)
}

// Prune deletes unused build caches, and the settled trees of every workspace, with their transcripts,
// results and worktrees. It spares a tree in which a sent message still waits, or
// a worktree holds unapplied work or is in use. Only a person may prune. If ctx
// ends first, it returns what it has deleted so far.
func (c *Caller) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	return prune.Run(ctx, c.who, c.service.desk.Trees, options)
}
