package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

// includeFile, at the top of a checkout, names the ignored files that a copy gets too.
// It has the syntax of .gitignore.
const includeFile = ".worktreeinclude"

const maxIncludeFile = 1 << 20

// Included says in brief which files a copy was given besides its base.
type Included struct {
	Files int
	// Paths are sorted. A directory that has no other files stands for its own, and ends in a slash.
	Paths []string
	// Unread is set if the checkout has something by the name of includeFile that is not read.
	Unread bool
}

// openIncludeFile returns nil unless dir has a regular one. It follows no link out of dir:
// an agent could so have a secret copied into the store, where it can read it.
func openIncludeFile(dir string) *os.File {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(includeFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil
	}
	return file
}

func hasIncludeFile(dir string) bool {
	file := openIncludeFile(dir)
	return file != nil && file.Close() == nil
}

// included returns the files in g's directory that its includeFile names, and g's index lacks.
func (t *Tree) included(ctx context.Context, g git.Runner) ([]string, error) {
	file := openIncludeFile(g.Dir())
	if file == nil {
		return nil, nil
	}
	defer func() { _ = file.Close() }()
	patterns, err := textfile.Read(file, maxIncludeFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(g.Dir(), includeFile), err)
	}
	if err := writeFiles(t.store(), map[string]string{"info/include": string(patterns)}); err != nil {
		return nil, err
	}
	return others(ctx, g, "--ignored", "--exclude-from="+filepath.Join(t.store(), "info/include"))
}

// include furnishes the copy from the checkout, with files that are neither in the base,
// if there is one yet, nor among those that the checkout's git has seen.
func (t *Tree) include(ctx context.Context, seen []string, omit string) error {
	if !hasIncludeFile(t.Target()) {
		return t.furnish(ctx, t.Target(), nil)
	}
	// Only the names in this index count. With them, git looks into submodules too.
	g, discard, err := t.withIndexOf(ctx, t.Target(), cmp.Or(t.Base, "--empty"))
	defer discard()
	if err != nil {
		return err
	}
	empty, err := t.keep(ctx, version{mode: modePlain})
	if err != nil {
		return err
	}
	var known []delta
	for _, name := range seen {
		known = append(known, delta{path: name, to: empty})
	}
	if err := enter(ctx, g, known); err != nil {
		return err
	}
	names, err := t.included(ctx, g)
	if err != nil {
		return err
	}
	return t.furnish(ctx, t.Target(), t.without(omit, names))
}

// includeAgain is include for a checkout that may have changed, or gone.
func (t *Tree) includeAgain(ctx context.Context, omit string) (err error) {
	var seen []string
	if hasIncludeFile(t.Target()) {
		if seen, err = t.listCheckout(ctx, omit); err != nil {
			return err
		}
	}
	return t.include(ctx, seen, omit)
}

// Included returns what the copy has been given.
func (t *Tree) Included(ctx context.Context) (Included, error) {
	given, err := t.furnishings()
	if len(given) == 0 {
		_, absent := os.Lstat(filepath.Join(t.Target(), includeFile))
		return Included{Unread: absent == nil && !hasIncludeFile(t.Target())}, err
	}
	dirs, err := t.git(t.dir).Fields(ctx, "ls-tree", "-r", "-d", "-z", "--name-only", t.Base)
	if err != nil {
		return Included{}, fmt.Errorf("cannot list the included files: %w", err)
	}
	inBase := map[string]bool{".": true}
	for _, dir := range dirs {
		inBase[dir] = true
	}
	groups := map[string]string{}
	for name := range given {
		top := name
		for dir := path.Dir(top); !inBase[dir]; dir = path.Dir(dir) {
			top = dir
		}
		if groups[top] != "" {
			name = top + "/"
		}
		groups[top] = name
	}
	return Included{Files: len(given), Paths: slices.Sorted(maps.Values(groups))}, nil
}

// without drops the checkout's names that lie in the directory omit.
func (t *Tree) without(omit string, names []string) []string {
	relative, err := filepath.Rel(t.Target(), omit)
	return slices.DeleteFunc(names, func(name string) bool { return err == nil && strings.HasPrefix(name, relative+"/") })
}
