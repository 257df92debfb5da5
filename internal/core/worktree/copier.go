package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// A copier takes furnishings from one working tree to another. The copies share nothing
// with their originals, and what led into the first tree leads into the second. Otherwise
// an agent's tools would test the user's files in place of its own, or write to them.
type copier struct {
	// from is the top of the originals. to is where the top of the copies will be, in the end.
	from, to string
}

// copyInto copies the named files into dir. It passes over those that have gone.
// No link can lead it out of either tree.
func (c copier) copyInto(ctx context.Context, dir string, names []string) (furnishings, error) {
	if len(names) == 0 {
		return nil, nil
	}
	source, err := os.OpenRoot(c.from)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = target.Close() }()

	byDir := map[string][]string{}
	for _, name := range names {
		byDir[path.Dir(name)] = append(byDir[path.Dir(name)], name)
	}
	var mu sync.Mutex
	given := make(furnishings, len(names))
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(workers())
	for _, below := range slices.Sorted(maps.Keys(byDir)) {
		copying.Go(func() error {
			copied, err := c.copyDir(ctx, source, target, below, byDir[below])
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(given, copied)
			return err
		})
	}
	return given, copying.Wait()
}

// workers returns how many files to write at once.
func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// A place is an open directory, as each kind of call needs it.
type place struct {
	*os.Root
	dir *os.File
}

func openPlace(top *os.Root, name string) (p place, err error) {
	if p.Root, err = top.OpenRoot(name); err != nil {
		return p, err
	}
	if p.dir, err = p.Open("."); err != nil {
		_ = p.Close()
	}
	return p, err
}

func (p place) close() { _, _ = p.dir.Close(), p.Close() }

func (c copier) copyDir(ctx context.Context, source, target *os.Root, dir string, names []string) (furnishings, error) {
	from, err := openPlace(source, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, c.failure(dir, err)
	}
	defer from.close()
	if err := target.MkdirAll(dir, 0o777); err != nil {
		return nil, c.failure(dir, err)
	}
	to, err := openPlace(target, dir)
	if err != nil {
		return nil, err
	}
	defer to.close()
	copied := make(furnishings, len(names))
	for _, name := range names {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var info fs.FileInfo
		if err = c.copyFile(from, to, name); err == nil {
			info, err = to.Lstat(path.Base(name))
		}
		if err == nil {
			copied[name] = stamp(info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, c.failure(name, err)
		}
	}
	return copied, nil
}

func (c copier) failure(name string, err error) error {
	return fmt.Errorf("cannot copy %q: %w; mend that, or leave it out of %s", filepath.Join(c.from, name), err, includeFile)
}

// copyFile makes nothing of what is neither a file nor a link.
func (c copier) copyFile(from, to place, name string) error {
	base := path.Base(name)
	file, err := disk.OpenIn(from.dir, base)
	switch {
	case errors.Is(err, syscall.ELOOP):
		target, err := from.Readlink(base)
		if err != nil || base == ".git" {
			return err
		}
		return to.Symlink(c.relink(name, target), base)
	case errors.Is(err, syscall.ENXIO), errors.Is(err, syscall.EOPNOTSUPP): // A socket.
		return nil
	case err != nil:
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	// A .git that is no directory would lead git to a repository of the user's.
	case err != nil || !info.Mode().IsRegular() || base == ".git":
		return err
	case isLauncher(name) && info.Size() <= maxLauncher:
		var content []byte
		if content, err = io.ReadAll(io.LimitReader(file, maxLauncher)); err == nil {
			err = disk.CopyIn(to.dir, base, bytes.NewReader(c.repath(content)), info.Mode().Perm())
		}
	default:
		err = disk.CloneIn(to.dir, base, file, info.Mode().Perm())
	}
	if err != nil {
		return err
	}
	// Build tools and Python's compiled files go by it.
	return to.Chtimes(base, time.Time{}, info.ModTime())
}

// relink returns what the copy of a link is to hold.
func (c copier) relink(name, target string) string {
	dir, full := filepath.Join(c.from, path.Dir(name)), target
	if !filepath.IsAbs(target) {
		if filepath.IsLocal(filepath.Join(path.Dir(name), target)) {
			return target
		}
		full = filepath.Join(dir, target)
	}
	// The link may know the tree by another name.
	resolved, _ := filepath.EvalSymlinks(full)
	for _, known := range []string{full, resolved} {
		if below, err := filepath.Rel(c.from, known); err == nil && filepath.IsLocal(below) {
			relative, _ := filepath.Rel(dir, known) // Both are absolute.
			return relative
		}
	}
	return full
}

const maxLauncher = 1 << 20

// isLauncher recognizes the files into which installers write the path of a project: the
// scripts of a Python virtual environment or of pnpm, and the records of an editable install.
func isLauncher(name string) bool {
	dir, base := path.Base(path.Dir(name)), path.Base(name)
	return dir == "bin" || dir == ".bin" || base == "pyvenv.cfg" || base == "direct_url.json" ||
		strings.HasPrefix(base, "__editable__") || path.Ext(base) == ".pth" || path.Ext(base) == ".egg-link"
}

// repath has a text name the copy wherever it named the original.
func (c copier) repath(text []byte) []byte {
	if bytes.IndexByte(text, 0) >= 0 {
		return text // A program would not survive a change of length.
	}
	var out []byte
	for {
		before, after, found := bytes.Cut(text, []byte(c.from))
		if out = append(out, before...); !found {
			return out
		}
		if len(out) > 0 && isInName(out[len(out)-1]) || len(after) > 0 && isInName(after[0]) {
			out = append(out, c.from...) // It is a part of another path.
		} else {
			out = append(out, c.to...)
		}
		text = after
	}
}

func isInName(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '.' || b == '-' || b == '_' || b >= 0x80
}
