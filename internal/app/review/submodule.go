package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// maxNesting is how many submodules deep a review looks.
const maxNesting = 8

var errNotCheckedOut = errors.New("it is not checked out; run git submodule update --init --recursive")

// readSubmodules adds what has changed inside each submodule of r, or a gap for it.
// edits are those of r.
func (c *collector) readSubmodules(ctx context.Context, r repository, edits []edit) error {
	now, err := pointers(ctx, r.differ, 1, "ls-files", "-z", "--stage")
	if err != nil || len(now) == 0 {
		return err
	}
	before, err := pointers(ctx, r.differ, 2, "ls-tree", "-z", "-r", r.base)
	if err != nil {
		return err
	}
	for _, e := range edits {
		before[e.path()] = before[e.paths[0]]
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		known := len(c.edits)
		base := cmp.Or(before[name], c.emptyTree)
		if err := c.readSubmodule(ctx, r, name, base, now[name]); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			c.Unseen = append(c.Unseen, Gap{r.prefix + name, "this submodule cannot be read: " + err.Error()})
		}
		if len(c.edits) > known {
			c.submodules[r.prefix+name] = base
		}
	}
	return nil
}

// pointers returns the commit of each submodule in a listing, which has it in the given column.
func pointers(ctx context.Context, g git.Runner, column int, command ...string) (map[string]string, error) {
	entries, err := g.Fields(ctx, command...)
	commits := map[string]string{}
	for _, entry := range entries {
		if facts, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(facts, "160000 ") {
			commits[name] = strings.Fields(facts)[column]
		}
	}
	return commits, err
}

// readSubmodule compares a submodule with base. staged is its commit in the parent's index.
func (c *collector) readSubmodule(ctx context.Context, parent repository, name, base, staged string) error {
	dir := filepath.Join(c.Root, parent.prefix, name)
	var files []os.DirEntry
	if resolved, _ := filepath.EvalSymlinks(dir); resolved == dir { // A link could lead to any repository.
		files, _ = os.ReadDir(dir)
	}
	if base == staged && (c.Staged || len(files) == 0) {
		return nil
	}
	if !slices.ContainsFunc(files, func(file os.DirEntry) bool { return file.Name() == ".git" }) {
		return errNotCheckedOut
	}
	if parent.depth == maxNesting {
		return fmt.Errorf("it is more than %d submodules deep; review it from inside", maxNesting)
	}
	r, err := c.open(ctx, dir)
	if err != nil {
		return err
	}
	r.prefix, r.depth, r.base = parent.prefix+name+"/", parent.depth+1, base
	if c.Staged {
		r.commit = staged
	}
	for _, commit := range []string{r.base, cmp.Or(r.commit, r.base)} {
		if _, err := r.differ.Line(ctx, "cat-file", "-e", commit+"^{tree}"); err != nil {
			return fmt.Errorf("it lacks the commit %.12s; fetch its history", commit)
		}
	}
	return c.read(ctx, r)
}

// open prepares to read the submodule in dir. A child can write all of its settings, even
// now, so its files are read under those of the checkout, and nothing is fetched for it.
func (c *collector) open(ctx context.Context, dir string) (r repository, err error) {
	env := slices.DeleteFunc(slices.Clone(c.env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// A hook has these, and they are about the checkout.
		return slices.Contains([]string{"GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
	})
	g := gitIn(dir, env).WithEnv("GIT_WORK_TREE="+dir, "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
	r.lister = g.WithEnv("GIT_DIR=" + filepath.Join(dir, ".git"))
	objects, err := gitPath(ctx, r.lister, "objects")
	if err != nil {
		return r, err
	}
	r.differ, err = g.WithEnv("GIT_DIR="+c.gitDir, "GIT_OBJECT_DIRECTORY="+objects).WithConfig("core.sparseCheckout=false").WithoutFilters(ctx)
	return r, err
}
