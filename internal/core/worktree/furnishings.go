package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// furnishings are the files that a copy was given besides its base: those that were
// included, and those that a setup made. They are in no snapshot, whatever git is later
// told to ignore. Each name has the stamp that its file had then.
type furnishings map[string]string

// stamp tells one version of a file from the next.
func stamp(info fs.FileInfo) string {
	return strconv.FormatInt(info.Size(), 10) + "@" + strconv.FormatInt(info.ModTime().UnixNano(), 10)
}

func (f furnishings) has(name string) bool { return f[name] != "" }

// intact reports whether a file is a furnishing that nobody has changed.
func (f furnishings) intact(name string, info fs.FileInfo) bool {
	return info != nil && f[name] == stamp(info)
}

// furnishingsFile has a stamp, a space, a name and a NUL for each.
func (t *Tree) furnishingsFile() string { return filepath.Join(t.dir, "furnishings") }

func (t *Tree) furnishings() (furnishings, error) {
	data, err := os.ReadFile(t.furnishingsFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := furnishings{}
	for record := range strings.SplitSeq(string(data), "\x00") {
		if stamp, name, whole := strings.Cut(record, " "); whole {
			f[name] = stamp
		}
	}
	return f, nil
}

func (t *Tree) saveFurnishings(f furnishings) error {
	if len(f) == 0 {
		return os.RemoveAll(t.furnishingsFile())
	}
	var data []byte
	for name, stamp := range f {
		data = append(data, stamp+" "+name+"\x00"...)
	}
	return disk.ReplaceFile(t.furnishingsFile(), data, 0o600)
}

// furnish begins a copy, with the named files of the working tree at source.
func (t *Tree) furnish(ctx context.Context, source string, names []string) error {
	if err := errors.Join(disk.RemoveAll(t.aside()), os.MkdirAll(filepath.Join(t.aside(), t.Subdir), 0o777)); err != nil {
		return err
	}
	given, err := copier{from: source, to: t.Path()}.copyInto(ctx, t.aside(), names)
	if err != nil {
		return err
	}
	return t.saveFurnishings(given)
}

// others returns the files in g's directory that are not in its index, ignored or not.
// options go to git ls-files.
func others(ctx context.Context, g git.Runner, options ...string) (names []string, err error) {
	dir := g.Dir()
	entries, err := g.Fields(ctx, append([]string{"ls-files", "-z", "--others"}, options...)...)
	for _, entry := range entries {
		repository, nested := strings.CutSuffix(entry, "/")
		if !nested {
			names = append(names, entry)
			continue
		}
		// Git does not look into another repository.
		err = errors.Join(err, filepath.WalkDir(filepath.Join(dir, repository), func(path string, file fs.DirEntry, err error) error {
			if err == nil && !file.IsDir() {
				names = append(names, strings.TrimPrefix(path, dir+"/"))
			}
			return err
		}))
	}
	return names, err
}
