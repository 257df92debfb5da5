package seam

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
)

// Changes are all that a child has changed in its worktree, committed or not.
type Changes struct {
	ID string `json:"id"`
	Worktree
	// Unapplied is set if Apply has something to bring into the checkout.
	Unapplied bool `json:"unapplied"`
	// Patch is in the form that git apply takes. It holds the files' own bytes,
	// which need not be UTF-8.
	Patch string `json:"patch"`
}

// Diff returns the change that a child in a worktree has made so far.
func (c *Caller) Diff(ctx context.Context, id string) (Changes, error) {
	child, place, err := c.worktreeOf(id)
	if err != nil {
		return Changes{}, err
	}
	result := Changes{ID: child.ID, Worktree: place}
	err = c.service.inspect(child.ID, func(_ context.Context, _ *worktree.Tree, diff worktree.Diff) (err error) {
		result.Files, result.Unapplied = fileChanges(diff.Changes), diff.Unapplied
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
	Files []FileChange `json:"files"`
	// Already is set if an earlier Apply had brought in all of the change.
	Already bool `json:"alreadyApplied"`
}

// Apply brings a settled child's change into the checkout that its worktree was
// made from, merged with what has changed there since, and leaves the index
// alone. It changes every file or none: a collision is refused with CodeConflict.
// A later Apply brings only what the child has done since.
//
// An agent may change only files in the directory that the child was asked to
// work in, and a child only those that its own permission covers.
func (c *Caller) Apply(ctx context.Context, id string) (Applied, error) {
	s := c.service
	child, place, err := c.worktreeOf(id)
	if err != nil {
		return Applied{}, err
	}
	vet, err := c.mayWrite(place)
	if err != nil {
		return Applied{}, err
	}
	if err := s.restore(ctx, place.Checkout); err != nil {
		return Applied{}, err
	}
	applied := Applied{ID: child.ID, Checkout: place.Checkout, Files: []FileChange{}}
	err = s.inspect(child.ID, func(_ context.Context, _ *worktree.Tree, diff worktree.Diff) error {
		switch {
		case s.inUse(child.ID, ""):
			return Errorf(CodeInvalidRequest, "child %s, or another in its worktree, is still running and may be halfway through a change; wait for it, or stop it", child.ID)
		case !diff.Unapplied:
			applied.Already = len(diff.Changes) > 0
			return nil
		}
		changes, err := diff.Apply(ctx, vet)
		applied.Files = fileChanges(changes)
		return err
	})
	if conflicts, ok := errors.AsType[worktree.Conflicts](err); ok {
		return Applied{}, Errorf(CodeConflict, "nothing was applied: since child %s started, %s has changed in the same places: %s. "+
			"The child's work is still in %s; merge it by hand, or undo the other change and apply again", child.ID, place.Checkout, quoteSome(conflicts), place.Path)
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

func (c *Caller) worktreeOf(id string) (*store.Child, Worktree, error) {
	if err := c.service.recoverAll(); err != nil {
		return nil, Worktree{}, err
	}
	child, err := c.lookUp(id)
	if err != nil {
		return nil, Worktree{}, err
	}
	started, err := descriptorOf(child)
	if err != nil {
		return nil, Worktree{}, err
	}
	if started.Worktree == nil {
		return nil, Worktree{}, Errorf(CodeInvalidRequest, "child %s has no worktree of its own; whatever it changed is already in %s", child.ID, child.Workspace)
	}
	return child, *started.Worktree, nil
}

// mayWrite returns the judge of each file that an Apply by the caller would change.
func (c *Caller) mayWrite(place Worktree) (vet func(path string) error, err error) {
	if c.role == rolePerson {
		return func(string) error { return nil }, nil
	}
	self := descriptor{Permission: FullAccess}
	if c.role == roleChild {
		if self, err = c.placeBelowSelf(&store.Child{}); err != nil {
			return nil, err
		}
	}
	if self.Permission == ReadOnly {
		return nil, Errorf(CodeUnauthorized, "your permission is read-only, so you cannot apply a change; give the child's id in your answer")
	}
	return func(path string) error {
		mine := FullAccess.Within(self.Permission) || contains(self.Request.Workspace, path)
		if !mine || !contains(place.Origin, path) || c.reachesHome(path) {
			return Errorf(CodeUnauthorized, "nothing was applied: the change includes %q, which is outside where you may write; ask the user to apply it", path)
		}
		return nil
	}, nil
}

// reachesHome reports whether writing at or below path could change the gateway's
// own files. The worktree that the caller works in is not one of them.
func (c *Caller) reachesHome(path string) bool {
	s := c.service
	if owner := s.treeOwner(path); c.role == roleChild && owner != "" && owner == s.treeOwner(c.workspace) {
		return false
	}
	return contains(path, s.home()) || contains(s.home(), path)
}
