// Package workspace decides where a child works. It makes, restores and tidies the
// worktrees in the gateway's home, and brings their changes back.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Trees are the worktrees in one home. Each is lent to one user at a time, among all processes.
type Trees struct {
	Home   home.Dir
	Ledger *ledger.Ledger
	// Env has the PATH on which to find git.
	Env []string
	// Progress takes what the user should know, but is no failure.
	Progress io.Writer
}

// Say writes a line to Progress.
func (t *Trees) Say(format string, args ...any) { _, _ = fmt.Fprintf(t.Progress, format+"\n", args...) }

// gitPatience bounds a look at a checkout or a worktree that nobody can cancel.
const gitPatience = time.Minute

// with lends out a child's worktree, to one user at a time.
func (t *Trees) with(id string, use func(*worktree.Tree) error) error {
	tree, err := worktree.Open(t.Env, t.Home.Tree(id))
	if errors.Is(err, fs.ErrNotExist) {
		return driver.Errorf(driver.CodeNotFound, "the worktree of child %s has been deleted; start a new child", id)
	} else if err != nil {
		return err
	}
	defer tree.Close()
	return use(tree)
}

// inspect is with for a look that no caller's context bounds.
func (t *Trees) inspect(id string, use func(context.Context, *worktree.Tree, worktree.Diff) error) error {
	return t.with(id, func(tree *worktree.Tree) error {
		ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
		defer cancel()
		diff, err := tree.Diff(ctx)
		if err != nil {
			return err
		}
		return use(ctx, tree, diff)
	})
}

// Restore brings back the worktree that holds path, if it went for being unchanged.
func (t *Trees) Restore(ctx context.Context, path string) error {
	owner := t.Home.TreeOwner(path)
	if owner == "" {
		return nil
	}
	if err := t.with(owner, func(tree *worktree.Tree) error { return tree.Restore(ctx, t.Home.Real) }); err != nil {
		return err
	}
	if resolved, _ := Resolve("", path); resolved != path {
		return fmt.Errorf("the directory %s has gone or moved; restore it", path)
	}
	return nil
}

// Survey returns the files that a child has changed. If git fails they stay unknown,
// and Diff gives the cause.
func (t *Trees) Survey(id string) (files []driver.FileChange) {
	_ = t.inspect(id, func(_ context.Context, _ *worktree.Tree, diff worktree.Diff) error {
		files = fileChanges(diff.Changes)
		return nil
	})
	return files
}

// Tidy deletes the files of the worktree that a child is leaving, if they are
// unchanged and no other child works there. In doubt they stay, for a prune.
func (t *Trees) Tidy(child task.Child) {
	owner := t.Home.TreeOwner(child.Workspace)
	if owner == "" || t.InUse(owner, child.ID) {
		return
	}
	_ = t.inspect(owner, func(ctx context.Context, tree *worktree.Tree, diff worktree.Diff) error {
		if !diff.Disposable(ctx) || t.InUse(owner, child.ID) {
			return nil
		}
		return tree.Vacate()
	})
}

// InUse reports whether a live child other than except works in owner's worktree.
func (t *Trees) InUse(owner, except string) bool { return t.Ledger.InUse(t.Home.Tree(owner), except) }

// Has reports whether the child has a worktree of its own, whatever its record says.
func (t *Trees) Has(id string) bool {
	_, err := os.Lstat(t.Home.Tree(id))
	return !errors.Is(err, fs.ErrNotExist)
}

// Remove deletes a child's worktree, if it has one.
func (t *Trees) Remove(id string) error { return disk.RemoveAll(t.Home.Tree(id)) }

// HoldsWork reports whether a worktree has unapplied changes, or may have. With
// no change at all, its ignored files are the work.
func (t *Trees) HoldsWork(id string) (holds bool) {
	err := t.inspect(id, func(ctx context.Context, tree *worktree.Tree, diff worktree.Diff) error {
		if len(diff.Changes) > 0 {
			holds = !diff.Delivered(ctx)
		} else {
			holds = !tree.Vacant() && !diff.Untouched(ctx)
		}
		return nil
	})
	return holds || err != nil && driver.CodeOf(err) != driver.CodeNotFound
}

// fileChanges is never nil, which would mean that the change is not known.
func fileChanges(changes []driver.FileChange) []driver.FileChange {
	return append([]driver.FileChange{}, changes...)
}
