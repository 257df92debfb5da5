package seam

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
)

// A Worktree is the copy of a checkout that a child works in.
type Worktree struct {
	// Path is the top of the copy. It is deleted while the child is settled and
	// has changed nothing.
	Path string `json:"path"`
	// Checkout is the top of what was copied, and Origin the directory in it that
	// was asked for.
	Checkout string `json:"checkout"`
	Origin   string `json:"origin"`
	// Base is the commit that changes are measured from. It is Head, the
	// checkout's, unless there was uncommitted work to put on top of that.
	Base string `json:"base"`
	Head string `json:"head,omitempty"`
	// Files is nil if it is not known, as after a crash. Caller.Diff looks again.
	Files []FileChange `json:"files"`
}

// A FileChange is what a child did to one file.
type FileChange struct {
	// Path starts at the top of the checkout.
	Path string `json:"path"`
	// Status is "added", "modified", "deleted" or "renamed".
	Status string `json:"status"`
	// From is the earlier path of a renamed file.
	From string `json:"from,omitempty"`
}

func fileChanges(changes []worktree.Change) []FileChange {
	files := make([]FileChange, len(changes))
	for i, change := range changes {
		files[i] = FileChange(change)
	}
	return files
}

// gitPatience bounds a look at a checkout or a worktree that nobody can cancel.
const gitPatience = time.Minute

// home returns the real path of the service's directory.
func (s *Service) home() string {
	home, _ := filepath.EvalSymlinks(s.options.Home) // It holds the open store.
	return home
}

func (s *Service) treeDirs() string { return filepath.Join(s.home(), "worktrees") }

func (s *Service) treeDir(id string) string { return filepath.Join(s.treeDirs(), id) }

// treeOwner returns the id of the child whose worktree holds path, or "".
func (s *Service) treeOwner(path string) string {
	below, ok := strings.CutPrefix(path, s.treeDirs()+"/")
	if id, rest, _ := strings.Cut(below, "/"); ok && strings.HasPrefix(rest, "files/") {
		return id
	}
	return ""
}

// withTree lends out a child's worktree, to one user at a time.
func (s *Service) withTree(id string, use func(*worktree.Tree) error) error {
	tree, err := worktree.Open(s.options.Env, s.treeDir(id))
	if errors.Is(err, fs.ErrNotExist) {
		return Errorf(CodeNotFound, "the worktree of child %s has been deleted; start a new child", id)
	} else if err != nil {
		return err
	}
	defer tree.Close()
	return use(tree)
}

// A treePlan says how to make a new child's worktree.
type treePlan struct {
	origin worktree.Origin
	source string // the child whose worktree to copy, if not the checkout
}

// place returns the directory that a request asks for, which is what the rules
// judge, and plans the worktree that is to stand in for it. A fork of a child in
// a worktree gets a copy of that, unless its parent works there too.
func (c *Caller) place(p *plan, asked string, source *store.Child) (dir string, err error) {
	s := c.service
	if source != nil && asked == "" {
		asked = source.Workspace
		if owner := s.treeOwner(asked); owner != "" && owner != s.treeOwner(c.workspace) {
			err = s.withTree(owner, func(tree *worktree.Tree) error {
				p.Request.Worktree, p.tree = true, &treePlan{origin: tree.Origin, source: owner}
				dir = tree.Dir()
				return nil
			})
			return dir, err
		}
	}
	if dir, err = resolveWorkspace(c.workspace, asked); err != nil || !p.Request.Worktree {
		return dir, err
	}
	ctx, cancel := context.WithTimeout(s.lifetime, gitPatience)
	defer cancel()
	origin, err := worktree.Locate(ctx, s.options.Env, dir)
	if err != nil {
		return "", Errorf(CodeInvalidRequest, "cannot make a worktree: %v", err)
	}
	p.tree = &treePlan{origin: origin}
	return dir, nil
}

// moveIn makes the planned worktree, if there is one, the child's workspace.
func (s *Service) moveIn(p *plan, child *store.Child) {
	if p.tree == nil {
		return
	}
	origin := p.tree.origin
	p.Worktree = &Worktree{Path: origin.PathIn(s.treeDir(child.ID)), Checkout: origin.Checkout, Origin: origin.Dir()}
	child.Workspace = filepath.Join(p.Worktree.Path, origin.Subdir)
	p.Request.Workspace = child.Workspace
}

// furnish makes a new child's worktree, or brings back the one that it works in.
// It follows the claim, so that tidy either sees this child or has finished.
func (a *activation) furnish() (err error) {
	s, p := a.service, a.plan
	if p.tree == nil {
		return s.restore(a.ctx, a.child.Workspace)
	}
	var made worktree.State
	if dir := s.treeDir(a.child.ID); p.tree.source == "" {
		made, err = worktree.Create(a.ctx, s.options.Env, dir, p.tree.origin, s.home())
	} else {
		err = s.withTree(p.tree.source, func(source *worktree.Tree) (err error) {
			made, err = source.Fork(a.ctx, dir)
			return err
		})
	}
	if err != nil {
		return Errorf(CodeStartFailed, "cannot make a worktree of %s: %s", p.tree.origin.Checkout, messageOf(err))
	}
	p.Worktree.Base, p.Worktree.Head = made.Base, made.Head // The fallbacks share it.
	a.child.Descriptor = encode(p.descriptor)
	return a.events.update(func(tx *store.Tx, _ *store.Child) { tx.Redescribe(a.child) })
}

// restore brings back the worktree that holds path, if it went for being unchanged.
func (s *Service) restore(ctx context.Context, path string) error {
	owner := s.treeOwner(path)
	if owner == "" {
		return nil
	}
	if err := s.withTree(owner, func(tree *worktree.Tree) error { return tree.Restore(ctx) }); err != nil {
		return err
	}
	if resolved, _ := resolveWorkspace("", path); resolved != path {
		return fmt.Errorf("the directory %s has gone or moved; restore it", path)
	}
	return nil
}

// inspect is withTree for a look that no caller's context bounds.
func (s *Service) inspect(id string, use func(context.Context, *worktree.Tree, worktree.Diff) error) error {
	return s.withTree(id, func(tree *worktree.Tree) error {
		ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
		defer cancel()
		diff, err := tree.Diff(ctx)
		if err != nil {
			return err
		}
		return use(ctx, tree, diff)
	})
}

// survey adds the changed files to a result. If git fails they stay unknown, and
// Diff gives the cause.
func (a *activation) survey(result Result) Result {
	if result.Worktree != nil {
		_ = a.service.inspect(a.child.ID, func(_ context.Context, _ *worktree.Tree, diff worktree.Diff) error {
			result.Worktree.Files = fileChanges(diff.Changes)
			return nil
		})
	}
	return result
}

// tidy deletes the files of the worktree that the child is leaving, if they are
// unchanged and no other child works there. In doubt they stay, for Prune.
func (a *activation) tidy() {
	s := a.service
	owner := s.treeOwner(a.child.Workspace)
	if owner == "" || s.inUse(owner, a.child.ID) {
		return
	}
	_ = s.inspect(owner, func(ctx context.Context, tree *worktree.Tree, diff worktree.Diff) error {
		if !diff.Disposable(ctx) || s.inUse(owner, a.child.ID) {
			return nil
		}
		return tree.Vacate()
	})
}

// inUse reports whether a live child other than except works in owner's worktree.
func (s *Service) inUse(owner, except string) (used bool) {
	dir := s.treeDir(owner)
	err := s.db.View(func(tx *store.Tx) error {
		used = slices.ContainsFunc(tx.Live(), func(child *store.Child) bool { return child.ID != except && contains(dir, child.Workspace) })
		return nil
	})
	return used || err != nil
}
