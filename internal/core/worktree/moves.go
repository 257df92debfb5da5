package worktree

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// Target returns where the checkout is now, as far as is known.
func (s State) Target() string { return cmp.Or(s.MovedTo, s.Checkout) }

func inodeOf(path string) uint64 {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // Zero is no inode.
	return stat.Ino
}

func (t *Tree) targetIsThere() bool {
	resolved, _ := filepath.EvalSymlinks(t.Target())
	return resolved == t.Target()
}

// Follow takes the checkout that holds dir for the tree's own, if it is that one renamed
// or put back, or if that one is gone and this has the same commit.
func (t *Tree) Follow(ctx context.Context, dir string) error {
	found, err := Locate(ctx, t.env, dir)
	top, g := found.Checkout, userGit(t.env, dir)
	if err != nil || top == t.Target() {
		return nil // Apply gives the remedy.
	}
	if putBack := top == t.Checkout && inodeOf(t.Target()) != t.Inode; !putBack && inodeOf(top) != t.Inode {
		if _, unknown := g.Line(ctx, "cat-file", "-e", t.Head); unknown != nil || t.targetIsThere() {
			return nil
		}
	}
	t.MovedTo = top
	objects, err := g.Line(ctx, "rev-parse", "--git-path", "objects")
	objects = paths.From(dir, objects)
	// A tree of the first release only borrows its base.
	return cmp.Or(err, t.rewriteAlternates(func(dirs []string) []string { return append(dirs, objects) }), t.save())
}

// Relocate mends a tree whose home has moved. relocate returns where a path is now.
func (t *Tree) Relocate(relocate func(string) string) error {
	err := t.rewriteAlternates(func(dirs []string) []string {
		for i, dir := range dirs {
			dirs[i] = relocate(dir)
		}
		return dirs
	})
	pointer := filepath.Join(t.Path(), ".git")
	if was := readOptional(pointer); err == nil && strings.HasPrefix(was, "gitdir: ") && was != t.gitPointer() {
		err = disk.ReplaceFile(pointer, []byte(t.gitPointer()), 0o600)
	}
	if moved := relocate(t.Target()); err == nil && moved != t.Target() { // It was made from another tree.
		t.MovedTo = moved
		err = t.save()
	}
	return err
}

func (t *Tree) gitPointer() string { return "gitdir: " + t.repository() + "\n" }

// rewriteAlternates changes where both repositories borrow from.
func (t *Tree) rewriteAlternates(change func(dirs []string) []string) (err error) {
	for _, repository := range []string{t.store(), t.repository()} {
		file := filepath.Join(repository, alternates)
		before := readOptional(file)
		if after := strings.Join(change(strings.FieldsFunc(before, isNewline)), "\n") + "\n"; before != "" && after != strings.TrimLeft(before, "\n") {
			err = errors.Join(err, disk.ReplaceFile(file, []byte(after), 0o600))
		}
	}
	return err
}
