package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
}

// included returns the files in dir that its includeFile names, and the store's index lacks.
func (t *Tree) included(ctx context.Context, dir string) ([]string, error) {
	file := filepath.Join(dir, includeFile)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	patterns, err := textfile.ReadFile(file, maxIncludeFile)
	if err != nil {
		return nil, err
	}
	if err := writeFiles(t.store(), map[string]string{"info/include": string(patterns)}); err != nil {
		return nil, err
	}
	return t.others(ctx, dir, "--ignored", "--exclude-from="+filepath.Join(t.store(), "info/include"))
}

// fresh returns the base, with the files that the checkout includes now.
func (t *Tree) fresh(ctx context.Context, omit string) (contents, error) {
	if _, err := t.git(t.dir).Line(ctx, "read-tree", t.Base); err != nil {
		return contents{}, err
	}
	names, err := t.included(ctx, t.Target())
	if names == nil || err != nil {
		return contents{snapshot: t.Base}, err
	}
	// The checkout's newer files are not in the base either, but git does not ignore them.
	seen, err := t.listCheckout(ctx, omit)
	slices.Sort(seen)
	return contents{t.Base, t.Target(), slices.DeleteFunc(t.without(omit, names), func(name string) bool {
		_, found := slices.BinarySearch(seen, name)
		return found
	})}, err
}

// Included returns what the copy has been given.
func (t *Tree) Included(ctx context.Context) (Included, error) {
	given, err := t.furnishings()
	if len(given) == 0 {
		return Included{}, err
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
