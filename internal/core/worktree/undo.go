package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// A Recovery says what became of an Apply that was cut short.
type Recovery struct {
	// Undone is set if the checkout was put back, and not only tidied.
	Undone bool
	// Kept are earlier versions of files that someone had changed since. Each lies beside its file if it can.
	Kept []string
}

// keptSuffix ends the names in Recovery.Kept.
const keptSuffix = ".before-apply"

// Recover finishes or undoes an Apply that was cut short, if there was one. What the
// user has saved since stays.
func (t *Tree) Recover(ctx context.Context) (Recovery, error) {
	cut, err := readIntent(t.intentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return Recovery{}, nil
	} else if err != nil {
		return Recovery{}, err
	}
	checkout, err := t.lockCheckout()
	if err != nil {
		return Recovery{}, err
	}
	defer func() { _ = checkout.Close() }()
	root, err := os.OpenRoot(t.Target())
	if err != nil {
		return Recovery{}, err
	}
	defer func() { _ = root.Close() }()
	if _, missing := root.Lstat(cut.staging); missing != nil && inodeOf(t.Target()) != cut.inode {
		return Recovery{}, fmt.Errorf("%s is no longer the same directory; apply from the checkout's new place", t.Target())
	}
	if t.Write == cut.staging {
		return Recovery{}, t.finishWrite(transaction{cut, root})
	}
	kept, err := t.undoWrite(ctx, transaction{cut, root}, true)
	return Recovery{Undone: true, Kept: kept}, err
}

// undoWrite goes by what it finds, and not by how far the transaction got, so it can
// itself be cut short and run again. If a file has been saved since in a way that cannot
// be merged, that save stays, and so does the version that it has displaced. crashed says
// that time has passed, in which the staged files may have been cleaned away.
func (t *Tree) undoWrite(ctx context.Context, tx transaction, crashed bool) (kept []string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the checkout could not be put back (%w); the earlier files are in %s, and the next command tries again",
				err, filepath.Join(t.Target(), tx.staging))
		}
	}()
	if err := tx.root.MkdirAll(tx.staging, 0o700); err != nil { // Someone may have cleaned it away.
		return nil, err
	}
	// One file's failure must not keep the others out of the checkout.
	for i, e := range slices.Backward(tx.edits) {
		err = errors.Join(err, t.takeOut(ctx, tx, i, e, crashed))
	}
	takenOut := err == nil
	for _, dir := range slices.Backward(tx.newDirs) {
		if newFolder(t.Target()).isDir(dir) {
			_ = tx.root.Remove(dir) // It stays if someone has put a file there.
		}
	}
	for i, e := range tx.edits {
		displaced, failed := tx.putBack(i, e)
		if displaced && takenOut {
			name := e.path + keptSuffix
			if disk.Move(tx.root, tx.staged("old", i), name) != nil {
				name = fmt.Sprint(tx.staging, "-", i, keptSuffix)
				failed = disk.Move(tx.root, tx.staged("old", i), name)
			}
			kept = append(kept, name)
		}
		err = errors.Join(err, failed)
	}
	if err != nil {
		return nil, err
	}
	return kept, t.forgetWrite(tx)
}

// takeOut removes an edit's new version from the checkout, once the version to put back
// is among the staged files.
func (t *Tree) takeOut(ctx context.Context, tx transaction, i int, e edit, crashed bool) error {
	files, old, spare := newFolder(t.Target()), tx.staged("old", i), tx.staged("spare", i)
	now, err := files.read(e.path)
	moved := files.stat(old) != nil
	lost := crashed && !moved && now == absent
	if err != nil || now == e.from || now != e.to && !lost && (!moved || now == absent) {
		return err
	}
	if err := tx.root.RemoveAll(spare); err != nil {
		return err
	}
	back := e.from
	if now != e.to && !lost { // The user has saved it since.
		var clean bool
		if back, err = files.read(old); err == nil { // That may be a save too.
			back, clean, err = t.merge(ctx, e.to, now, back)
		}
		if err != nil || !clean {
			return err
		}
	}
	if back != absent && (!moved || now != e.to) {
		if err := tx.stage(spare, edit{e.path, now, back}); err != nil {
			return err
		}
		if err := tx.root.Rename(spare, old); err != nil {
			return err
		}
	}
	if now == absent {
		return nil
	}
	if err := disk.Move(tx.root, e.path, spare); err != nil {
		return err
	}
	// A save may have come between the look and the move.
	if taken, err := files.read(spare); err != nil || taken != now {
		return cmp.Or(err, tx.root.Rename(spare, old))
	}
	return nil
}

// putBack returns what was moved out of an edit's way. displaced says that the old
// version stays staged, since a different file has its name, or that of a directory above it.
func (tx transaction) putBack(i int, e edit) (displaced bool, err error) {
	files, old := newFolder(tx.root.Name()), tx.staged("old", i)
	if dir := tx.staged("dir", i); files.stat(dir) != nil {
		// Files that were deleted from it may be back already.
		if err := disk.Move(tx.root, dir, e.path); err != nil && !errors.Is(err, fs.ErrExist) {
			return false, err
		}
	}
	if files.stat(old) == nil {
		return false, nil
	}
	if err = tx.makeDirs(path.Dir(e.path)); errors.Is(err, fs.ErrExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if err = disk.Move(tx.root, old, e.path); !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	earlier, err := files.read(old)
	now, _ := files.read(e.path) // What cannot be read is different.
	return err == nil && earlier != now, err
}
