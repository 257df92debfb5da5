package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// secure gives the store the objects of Base for its own, as the checkout may be moved,
// or drop them at its next collection. Hard links to all of its objects cost no time
// and no space. Where there can be none, Base is copied without its history.
func (t *Tree) secure(ctx context.Context) error {
	own := filepath.Join(t.store(), "objects")
	var unlinked error
	for _, borrowed := range strings.FieldsFunc(readOptional(filepath.Join(t.store(), alternates)), isNewline) {
		unlinked = cmp.Or(unlinked, linkObjects(borrowed, own))
	}
	if unlinked == nil {
		return nil
	}
	g := t.git(t.dir)
	objects, err := g.Run(ctx, "", "rev-list", "--objects", "--no-walk", t.Base, t.Shown())
	if err == nil {
		err = os.MkdirAll(filepath.Join(own, "pack"), 0o700)
	}
	if err == nil {
		_, err = g.Run(ctx, objects, "pack-objects", "--quiet", "--window=0", filepath.Join(own, "pack", "pack"))
	}
	return err
}

func isNewline(r rune) bool { return r == '\n' }

// linkObjects takes the loose objects before the packs, which a collection moves them to.
func linkObjects(from, to string) error {
	for _, pattern := range []string{"[0-9a-f][0-9a-f]/[0-9a-f]*", "pack/pack-*.pack", "pack/pack-*.idx"} {
		names, _ := fs.Glob(os.DirFS(from), pattern) // The pattern is valid.
		for _, name := range names {
			link := filepath.Join(to, name)
			err := cmp.Or(os.MkdirAll(filepath.Dir(link), 0o700), os.Link(filepath.Join(from, name), link))
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

// copyStore links the objects, which never change, and copies the rest.
func copyStore(from, to string) error {
	_ = linkObjects(filepath.Join(from, "objects"), filepath.Join(to, "objects")) // What it misses is copied.
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, name)
		if _, missing := os.Lstat(target); err != nil || missing == nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(target, 0o700)
		}
		content, err := os.ReadFile(filepath.Join(from, name))
		return cmp.Or(err, os.WriteFile(target, content, 0o600))
	})
}
