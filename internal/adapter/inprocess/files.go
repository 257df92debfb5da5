package inprocess

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
)

const (
	// maxFile bounds a file that a tool takes in whole, in bytes.
	maxFile  = 16 << 20
	maxLinks = 40
)

// files is the file system as the tools see it. They run in the gateway's own
// process, where no sandbox stands behind them.
type files struct {
	sandbox.Bounds
	// home is the gateway's.
	home string
}

func newFiles(bounds sandbox.Bounds, env []string) files {
	home, _ := proc.Home("", env) // With none, there is none to guard.
	home, _ = filepath.EvalSymlinks(home)
	return files{bounds, home}
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// locate returns where path really leads, whether or not a file is there yet.
func (f files) locate(path string) (string, error) {
	if path == "" {
		return "", errors.New("give a path")
	}
	// Taken as it is, it would make a directory that is perilous to remove.
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "", errors.New("~ is not expanded here; give an absolute path")
	}
	target, err := followLinks(absolute(f.Workspace, path), maxLinks)
	if err == nil && f.private(target) {
		err = fmt.Errorf("%s belongs to the gateway or the kernel, and the file tools keep out of it", target)
	}
	return target, err
}

// private marks what only this process must not open. /proc/self holds the
// secrets that the child's environment was cleaned of, and to close a file of the
// gateway's database would drop the process's locks on it.
func (f files) private(target string) bool {
	return paths.Inside("/proc", target) || paths.Same(filepath.Dir(target), f.home) && target != f.Workspace
}

func followLinks(path string, most int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, err := followLinks(filepath.Dir(path), most)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, filepath.Base(path))
	if dangling, err := os.Readlink(path); err == nil {
		if most == 0 {
			return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
		}
		return followLinks(absolute(dir, dangling), most-1)
	}
	return path, nil
}

// load reads a regular file. Even to open a pipe or a device can have an effect.
func load(target string) ([]byte, error) {
	switch info, err := os.Lstat(target); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; list it with glob", target)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", target)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is larger than %d MiB; use a command on it", target, maxFile>>20)
	}
	file, err := os.OpenFile(target, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFile))
}

// store replaces target whole, and makes its directories. It cannot leave dir, even if a
// link has appeared since target was located.
func store(dir, target string, content []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	name, err := filepath.Rel(dir, target)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// A rename would replace even a file that its owner has protected.
	if file, err := root.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Replace(root, name, content, 0o666)
}
