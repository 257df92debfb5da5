// Package worktree gives an agent a copy of a git checkout to work in, and brings
// its changes back.
//
// A tree is a directory with three parts:
//
//	files/NAME  the copy, whose .git file points to
//	git         the agent's repository, with the checkout's history and refs
//	store       this package's repository, which holds the snapshots
//
// Both repositories share the checkout's objects and never write to it. A
// worktree that git itself links would share branches, stash, hooks and settings
// with the checkout. Files are read and written only through the store, which has
// no settings and overrides all attributes, so that they are taken byte for byte
// and no filter, hook or driver can run.
//
// The copy may also have furnishings, which no snapshot holds: the ignored files that
// the checkout's .worktreeinclude names, and the files that a setup command made.
package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// An Origin is a directory in a checkout.
type Origin struct {
	// Checkout is the top of the working tree, and Subdir the way down from it.
	Checkout string `json:"checkout"`
	Subdir   string `json:"subdir"`
}

// Dir returns the directory itself.
func (o Origin) Dir() string { return filepath.Join(o.Checkout, o.Subdir) }

// PathIn returns where a tree at dir has its copy of the checkout.
func (o Origin) PathIn(dir string) string {
	return filepath.Join(dir, "files", filepath.Base(o.Checkout))
}

// State is what a tree remembers.
type State struct {
	Origin
	// Head is the checkout's commit, if it had one. Base is the commit that the
	// tree started as: Head with all that was uncommitted.
	Head string `json:"head"`
	Base string `json:"base"`
	// Applied is the snapshot that the checkout already has: at first, Base's.
	Applied string `json:"applied"`
	// Converted is Base as git would commit it, if that is another commit.
	Converted string `json:"converted,omitempty"`
	// MovedTo is set once the checkout has been found elsewhere. Inode helps to know it there.
	MovedTo string `json:"movedTo,omitempty"`
	Inode   uint64 `json:"inode,omitempty"`
	// Write names the last transaction that changed the checkout. To save it commits that.
	Write string `json:"write,omitempty"`
	// Setup is nil unless a command has prepared the copy.
	Setup *Setup `json:"setup,omitempty"`
	// Branch is the last that was made of the whole change.
	Branch *Branch `json:"branch,omitempty"`
}

// A Tree is an open worktree. No other process can open it until it is closed.
type Tree struct {
	State
	dir  string
	env  []string
	lock *os.File
}

// Open opens the tree at dir. git is looked for on env's PATH. The error is
// fs.ErrNotExist if there is no tree, or only an unfinished one.
func Open(env []string, dir string) (*Tree, error) {
	t, err := hold(env, dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(t.stateFile())
	if err == nil {
		err = json.Unmarshal(data, &t.State)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	_ = os.Remove(filepath.Join(t.store(), "index.lock")) // A git that was killed left it.
	return t, nil
}

func hold(env []string, dir string) (*Tree, error) {
	file, err := lock(dir)
	return &Tree{dir: dir, env: env, lock: file}, err
}

func lock(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// InUse reports whether a process has the tree at dir open.
func InUse(dir string) bool { return proc.Held(dir) }

// Close lets others open the tree.
func (t *Tree) Close() { _ = t.lock.Close() }

// Path returns the top of the copy.
func (t *Tree) Path() string { return t.PathIn(t.dir) }

func (t *Tree) store() string      { return filepath.Join(t.dir, "store") }
func (t *Tree) repository() string { return filepath.Join(t.dir, "git") }
func (t *Tree) stateFile() string  { return filepath.Join(t.dir, "state.json") }

func (t *Tree) save() error {
	data, err := json.Marshal(t.State)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(t.stateFile(), data, 0o600)
}

// Vacant reports whether the copy is gone.
func (t *Tree) Vacant() bool {
	_, err := os.Lstat(t.Path())
	return errors.Is(err, fs.ErrNotExist)
}

// Vacate deletes the copy, and keeps what Restore needs.
func (t *Tree) Vacate() error {
	// In one step, or a crash would leave what looks like deletions by the agent.
	aside := t.aside()
	if err := disk.RemoveAll(aside); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(t.dir, "files"), aside); err != nil {
		return err
	}
	return disk.RemoveAll(aside)
}

// Restore brings a vacant tree back as it started, but with the included files as the
// checkout has them now. omit is as for Create.
func (t *Tree) Restore(ctx context.Context, omit string) error {
	switch {
	case t.halfSetUp():
		return errHalfSetUp
	case !t.Vacant():
		return nil
	}
	if err := t.includeAgain(ctx, omit); err != nil {
		return err
	}
	return t.fill(ctx, t.Base)
}

// aside is where the copy is made and taken apart, so that it comes and goes in one step.
func (t *Tree) aside() string { return filepath.Join(t.dir, "aside") }

// fill completes from a snapshot the copy that furnish has begun, and puts it in place.
func (t *Tree) fill(ctx context.Context, snapshot string) error {
	g := t.git(t.aside()).WithConfig(fmt.Sprint("checkout.workers=", workers()))
	for _, args := range [][]string{{"read-tree", snapshot}, {"checkout-index", "--all", "--force", "--index"}} {
		if _, err := g.Line(ctx, args...); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(t.aside(), ".git"), []byte(t.gitPointer()), 0o600); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(t.Path()), 0o700); err != nil {
		return err
	}
	return os.Rename(t.aside(), t.Path())
}
