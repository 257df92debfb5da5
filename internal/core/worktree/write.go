package worktree

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A transaction changes a checkout only by renaming, so that it can be undone.
type transaction struct {
	root    *os.Root
	staging string // holds the new files, and then the old ones
	undo    []func() error
}

// write makes the edits and then calls commit. If anything fails, the checkout is
// put back as it was.
func write(origin Origin, edits []edit, commit func() error) error {
	root, err := os.OpenRoot(origin.Checkout)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	tx := &transaction{root: root, staging: ".dsh-gateway-" + rand.Text()}
	if err = tx.run(edits); err == nil {
		err = commit()
	}
	if err != nil {
		return tx.rollBack(err)
	}
	for _, e := range edits {
		// As git does, drop the directories that a deletion has emptied.
		for dir := path.Dir(e.path); e.to == absent && dir != origin.Subdir && dir != "."; dir = path.Dir(dir) {
			if !newDisk(origin.Checkout).isDir(dir) || root.Remove(dir) != nil {
				break
			}
		}
	}
	_ = root.RemoveAll(tx.staging) // The change has been made, whatever is left here.
	return nil
}

func (tx *transaction) rollBack(cause error) error {
	for _, undo := range slices.Backward(tx.undo) {
		if err := undo(); err != nil {
			return fmt.Errorf("%w; undoing the rest failed too (%w), and the earlier files are in %s", cause, err, tx.staging)
		}
	}
	return errors.Join(fmt.Errorf("nothing was changed: %w", cause), tx.root.RemoveAll(tx.staging))
}

func (tx *transaction) run(edits []edit) error {
	if err := tx.root.Mkdir(tx.staging, 0o700); err != nil {
		return err
	}
	staged := func(age string, i int) string { return path.Join(tx.staging, age+strconv.Itoa(i)) }
	for i, e := range edits {
		if err := tx.stage(staged("new", i), e); err != nil {
			return err
		}
	}
	for i, e := range edits {
		if e.from != absent {
			if err := tx.rename(e.path, staged("old", i)); err != nil {
				return err
			}
		}
	}
	for i, e := range edits {
		if e.to != absent {
			if err := tx.place(staged("new", i), e.path, staged("dir", i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// stage writes the new version. A file that was there keeps its permissions.
func (tx *transaction) stage(name string, e edit) error {
	switch {
	case e.to == absent:
		return nil
	case e.to.mode == modeLink:
		return tx.root.Symlink(e.to.content, name)
	}
	if err := tx.root.WriteFile(name, []byte(e.to.content), withMode(0o666, e.to.mode)); err != nil || !e.from.regular() {
		return err
	}
	info, err := tx.root.Lstat(e.path)
	if err != nil {
		return err
	}
	permissions := info.Mode().Perm()
	if e.from.mode != e.to.mode {
		permissions = withMode(permissions, e.to.mode)
	}
	return tx.root.Chmod(name, permissions)
}

// withMode lets those who may read an executable run it, and nobody run the rest.
func withMode(permissions fs.FileMode, mode string) fs.FileMode {
	if mode == modeExecutable {
		return permissions | permissions&0o444>>2
	}
	return permissions &^ 0o111
}

// place moves a staged file to name, and an emptied directory there to aside. It
// looks at each step of the way afresh: where case does not count, an earlier
// edit may have put a link there under another spelling.
func (tx *transaction) place(staged, name, aside string) error {
	dir := ""
	for step := range strings.SplitSeq(path.Dir(name), "/") {
		dir = path.Join(dir, step)
		if info, err := tx.root.Lstat(dir); err == nil && info.IsDir() {
			continue
		}
		made := dir
		if err := tx.root.Mkdir(made, 0o777); err != nil {
			return err
		}
		tx.undo = append(tx.undo, func() error { return tx.root.Remove(made) })
	}
	if info, err := tx.root.Lstat(name); err == nil && !info.IsDir() {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	} else if err == nil {
		if err := tx.rename(name, aside); err != nil {
			return err
		}
	}
	return tx.rename(staged, name)
}

func (tx *transaction) rename(from, to string) error {
	err := tx.root.Rename(from, to)
	if err == nil {
		tx.undo = append(tx.undo, func() error { return tx.root.Rename(to, from) })
	}
	return err
}
