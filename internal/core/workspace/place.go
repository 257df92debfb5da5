package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Resolve returns a real path, so that no link can hide where it is.
func Resolve(base, path string) (string, error) {
	path = paths.From(base, path)
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		var info os.FileInfo
		if info, err = os.Stat(resolved); err == nil && info.IsDir() {
			return resolved, nil
		}
	}
	return "", driver.Errorf(driver.CodeInvalidRequest, "the working directory %q does not exist or is not a directory; name one that is", path)
}

// A Copy says how to make a new child's worktree.
type Copy struct {
	origin worktree.Origin
	source string // the child whose worktree to copy, if not the checkout
}

// IsFork reports whether the copy is of another child's, with all that its setup made.
func (c *Copy) IsFork() bool { return c.source != "" }

// Place returns the directory that a request asks for, which is what the rules judge,
// and the copy, if any, that is to stand in for it. base is the caller's directory, and
// source that of the child to fork, or "". A fork of a child in a worktree gets a copy
// of that, unless its caller works there too.
func (t *Trees) Place(ctx context.Context, request task.Request, base, source string) (dir string, planned *Copy, err error) {
	asked := request.Workspace
	if source != "" && asked == "" {
		asked = source
		if owner := t.Home.TreeOwner(asked); owner != "" && owner != t.Home.TreeOwner(base) {
			err = t.with(owner, func(tree *worktree.Tree) error {
				dir, planned = tree.Dir(), &Copy{origin: tree.Origin, source: owner}
				return nil
			})
			return dir, planned, err
		}
	}
	if dir, err = Resolve(base, asked); err != nil || !request.Worktree {
		return dir, nil, err
	}
	locating, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	origin, err := worktree.Locate(locating, t.Env, dir)
	if err != nil {
		return "", nil, cmp.Or(ctx.Err(), driver.Errorf(driver.CodeInvalidRequest, "cannot make a worktree: %v", err))
	}
	return dir, &Copy{origin: origin}, nil
}

// Site returns where a child's copy will be, and the child's directory in it.
func (t *Trees) Site(id string, planned *Copy) (site *driver.Worktree, dir string) {
	origin := planned.origin
	site = &driver.Worktree{Path: origin.PathIn(t.Home.Tree(id)), Checkout: origin.Checkout, Origin: origin.Dir()}
	return site, filepath.Join(site.Path, origin.Subdir)
}

// Make makes a child's copy, and notes in site what it starts from.
func (t *Trees) Make(ctx context.Context, id string, planned *Copy, site *driver.Worktree) (err error) {
	if dir := t.Home.Tree(id); planned.source == "" {
		err = worktree.Create(ctx, t.Env, dir, planned.origin, t.Home.Real)
	} else {
		err = t.with(planned.source, func(source *worktree.Tree) error { return source.Fork(ctx, dir, t.Home.Real) })
	}
	if err == nil {
		err = t.with(id, func(tree *worktree.Tree) error {
			included, err := tree.Included(ctx)
			if included.Unread {
				t.Say("No ignored file was copied, as .worktreeinclude cannot be read or is a link that leads out of the checkout. Put a plain file in its place.")
			}
			site.Base, site.Head, site.Included = tree.Shown(), tree.Head, inBrief(included)
			return err
		})
	}
	if err != nil {
		return driver.Errorf(driver.CodeStartFailed, "cannot make a worktree of %s: %s", planned.origin.Checkout, fault.Message(err))
	}
	return nil
}

// inBrief bounds the list, which every result repeats.
func inBrief(included worktree.Included) *driver.Included {
	const most = 20
	if included.Files == 0 {
		return nil
	}
	shown := min(len(included.Paths), most)
	return &driver.Included{Files: included.Files, Paths: included.Paths[:shown], OmittedPaths: len(included.Paths) - shown}
}
