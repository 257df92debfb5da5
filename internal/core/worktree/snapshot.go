package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// list returns the tracked and untracked names in dir. Submodules and other
// nested repositories count as plain directories. pass, unless nil, is asked about
// the full path of each untracked link, and says whether to pass it over.
func list(ctx context.Context, dir string, gitAt func(dir string) git.Runner, pass func(link string) bool) (names []string, err error) {
	entries, err := gitAt(dir).Fields(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	files := newFolder(dir)
	for _, entry := range slices.Compact(entries) {
		untracked, name := entry[0] == '?', strings.TrimSuffix(entry[len("? "):], "/")
		info := files.stat(name)
		// A submodule with a damaged .git lists itself.
		if name == "." || untracked && (isMountPoint(info) || isLink(info) && pass != nil && pass(filepath.Join(dir, name))) {
			continue
		}
		names = append(names, name)
		if info == nil || !info.IsDir() || files.stat(name+"/.git") == nil {
			continue
		}
		nested, err := list(ctx, filepath.Join(dir, name), gitAt, pass)
		if err != nil {
			return nil, err
		}
		for _, below := range nested {
			names = append(names, name+"/"+below)
		}
	}
	return names, nil
}

// isMountPoint recognizes the empty, read-only file that bubblewrap makes where a
// sandbox protects a path that does not exist, such as .bashrc. It stands while a
// command runs, and stays if the runtime is killed.
func isMountPoint(info fs.FileInfo) bool {
	return info != nil && info.Mode().IsRegular() && info.Size() == 0 && info.Mode()&0o222 == 0
}

// standsIn recognizes a link in the copy to what the checkout has in the same place, such
// as its node_modules. A rule that ignores the directory does not ignore such a link, and
// in the checkout it would lead to itself.
func (t *Tree) standsIn(link string) bool {
	name := strings.TrimPrefix(link, t.Path())
	target, err := os.Readlink(link)
	if err != nil {
		return false
	}
	target = paths.From(filepath.Dir(link), filepath.Clean(target))
	// The link may know the checkout by another name, or by the one that it had.
	dir, _ := filepath.EvalSymlinks(filepath.Dir(target))
	return filepath.Join(dir, filepath.Base(target)) == t.Target()+name || target == t.Checkout+name
}

// snapshotOf brings the index up to date with the named files, and returns its tree.
func snapshotOf(ctx context.Context, g git.Runner, names []string) (string, error) {
	var present, gone strings.Builder
	files := newFolder(g.Dir())
	for _, name := range names {
		if isFile(files.stat(name)) {
			present.WriteString(name + "\x00")
		} else {
			gone.WriteString(name + "\x00")
		}
	}
	if gone.Len() > 0 {
		if _, err := g.Run(ctx, gone.String(), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if _, err := g.Run(ctx, present.String(), "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return "", err
	}
	return g.Line(ctx, "write-tree", "--missing-ok") // A partial clone may lack the other files.
}

// capture returns a snapshot of the copy as it is now, whatever the agent has
// committed or done to its repository. What the copy was given is left out.
func (t *Tree) capture(ctx context.Context, given furnishings) (string, error) {
	if t.Vacant() {
		return t.git(t.dir).Line(ctx, "rev-parse", t.Base+"^{tree}")
	}
	g := t.git(t.Path())
	if _, err := g.Line(ctx, "read-tree", "--reset", "-i", t.Base); err != nil {
		return "", err
	}
	names, err := list(ctx, t.Path(), t.gitInCopy, t.standsIn)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, given.has)
	// An applied file stays tracked, or ignoring it would delete it from the checkout.
	applied, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", t.Base, t.Applied)
	if err != nil {
		return "", err
	}
	return snapshotOf(ctx, g, append(names, applied...))
}

// gitInCopy works on the copy with the store's index, or on a repository in it with none.
func (t *Tree) gitInCopy(dir string) git.Runner {
	if dir == t.Path() {
		return t.git(dir)
	}
	return t.git(dir).WithEnv("GIT_INDEX_FILE=" + filepath.Join(t.store(), "no-index"))
}

// leftOut returns the agent's files that the last capture did not take.
func (t *Tree) leftOut(ctx context.Context, given furnishings) ([]string, error) {
	if t.Vacant() || t.halfSetUp() {
		return nil, nil
	}
	names, err := t.git(t.Path()).Fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	files := newFolder(t.Path())
	return slices.DeleteFunc(names, func(name string) bool {
		info := files.stat(name)
		return !isFile(info) || given.intact(name, info) || t.standsIn(filepath.Join(files.top, name))
	}), err
}
