package worktree

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// list returns the tracked and untracked names in dir. Submodules and other
// nested repositories count as plain directories.
func list(ctx context.Context, dir string, gitAt func(dir string) git.Runner) (names []string, err error) {
	entries, err := gitAt(dir).Fields(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	disk := newDisk(dir)
	for _, entry := range slices.Compact(entries) {
		untracked, name := entry[0] == '?', strings.TrimSuffix(entry[len("? "):], "/")
		info := disk.stat(name)
		// A submodule with a damaged .git lists itself.
		if name == "." || untracked && isMountPoint(info) {
			continue
		}
		names = append(names, name)
		if info == nil || !info.IsDir() || disk.stat(name+"/.git") == nil {
			continue
		}
		nested, err := list(ctx, filepath.Join(dir, name), gitAt)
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

// snapshotOf brings the index up to date with the named files, and returns its tree.
func snapshotOf(ctx context.Context, g git.Runner, names []string) (string, error) {
	var present, gone strings.Builder
	disk := newDisk(g.Dir())
	for _, name := range names {
		if isFile(disk.stat(name)) {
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
	return g.Line(ctx, "write-tree")
}

// capture returns a snapshot of the copy as it is now, whatever the agent has
// committed or done to its repository.
func (t *Tree) capture(ctx context.Context) (string, error) {
	if t.Vacant() {
		return t.git(t.dir).Line(ctx, "rev-parse", t.Base+"^{tree}")
	}
	g := t.git(t.Path())
	if _, err := g.Line(ctx, "read-tree", "--reset", "-i", t.Base); err != nil {
		return "", err
	}
	names, err := list(ctx, t.Path(), func(dir string) git.Runner {
		if dir == t.Path() {
			return g
		}
		return t.git(dir).WithEnv("GIT_INDEX_FILE=" + filepath.Join(t.store(), "no-index"))
	})
	if err != nil {
		return "", err
	}
	// An applied file stays tracked, or ignoring it would delete it from the checkout.
	applied, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", t.Base, t.Applied)
	if err != nil {
		return "", err
	}
	return snapshotOf(ctx, g, append(names, applied...))
}

// A disk looks at the files under a directory without following any link.
type disk struct {
	top  string
	dirs map[string]bool
}

func newDisk(top string) disk { return disk{top, map[string]bool{".": true}} }

// stat returns nil if there is no such name, or it lies beyond a link.
func (d disk) stat(name string) fs.FileInfo {
	if !d.isDir(path.Dir(name)) {
		return nil
	}
	info, _ := os.Lstat(filepath.Join(d.top, name))
	return info
}

func (d disk) isDir(name string) bool {
	is, known := d.dirs[name]
	if !known {
		info := d.stat(name)
		is = info != nil && info.IsDir()
		d.dirs[name] = is
	}
	return is
}

// isFile reports whether git can store it.
func isFile(info fs.FileInfo) bool {
	return info != nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0)
}
