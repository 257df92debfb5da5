package disk

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Create writes a new file through to the disk. like, unless nil, is the file that it
// is to replace: it gets that one's owner, and exactly the given permissions.
func Create(root *os.Root, name string, content []byte, permissions fs.FileMode, like fs.FileInfo) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); like != nil {
		owner := like.Sys().(*syscall.Stat_t)
		// Only root may give a file away, but anyone may keep its group.
		_, _ = file.Chown(-1, int(owner.Gid)), file.Chown(int(owner.Uid), -1)
		err = cmp.Or(err, file.Chmod(permissions))
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

// Replace gives a file its content in one step, so that a crash or a full disk leaves
// it as it was. A file that was there keeps its permissions and its owner.
func Replace(root *os.Root, name string, content []byte, permissions fs.FileMode) error {
	was, err := root.Lstat(name)
	if err == nil && was.Mode().IsRegular() {
		permissions = was.Mode().Perm()
	} else {
		was = nil
	}
	temporary := filepath.Join(filepath.Dir(name), ".dsh-gateway-"+rand.Text())
	if err = Create(root, temporary, content, permissions, was); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary) // It may never have been made.
		return fmt.Errorf("%s was left as it was: %w", filepath.Join(root.Name(), name), err)
	}
	return SyncDir(root, filepath.Dir(name))
}

// ReplaceFile is Replace for a path.
func ReplaceFile(path string, content []byte, permissions fs.FileMode) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return Replace(root, filepath.Base(path), content, permissions)
}

// SyncDir writes a directory's names through to the disk.
func SyncDir(root *os.Root, name string) error {
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	_ = dir.Sync() // Some file systems cannot, and need not.
	return dir.Close()
}

// Move renames a file, or fails with fs.ErrExist if another has its new name.
func Move(root *os.Root, from, to string) error {
	var dirs [2]*os.File
	for i, name := range []string{from, to} {
		dir, err := root.Open(filepath.Dir(name))
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		dirs[i] = dir
	}
	err := renameExclusive(int(dirs[0].Fd()), filepath.Base(from), int(dirs[1].Fd()), filepath.Base(to))
	// A network file system cannot do both in one step.
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		if _, err = root.Lstat(to); err != nil {
			return root.Rename(from, to)
		}
		err = fs.ErrExist
	}
	if err != nil {
		return &os.LinkError{Op: "move", Old: from, New: to, Err: err}
	}
	return nil
}
