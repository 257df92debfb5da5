package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// A transaction changes a checkout only by moves that overwrite nothing. Its intent is
// on disk before the first, so that it can be undone from any point, by any process.
type transaction struct {
	intent
	root *os.Root
}

// overtakenError says that someone saved a file after the edits were worked out.
type overtakenError struct{ path string }

func (e overtakenError) Error() string { return e.path + " was saved meanwhile" }

// write makes the edits, and records that the checkout has the snapshot. If anything
// fails, the checkout is put back as it was.
func (t *Tree) write(ctx context.Context, edits []edit, snapshot string) error {
	root, err := os.OpenRoot(t.Target())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	tx := transaction{newIntent(t.Target(), edits), root}
	before := t.State
	if err = tx.record(t.intentFile()); err == nil {
		err = tx.run()
	}
	if err == nil {
		t.Applied, t.Write = snapshot, tx.staging
		err = t.save()
	}
	if err == nil {
		_ = t.finishWrite(tx) // The change has been made, and the next command tidies up.
		return nil
	}
	t.State = before
	switch kept, failed := t.undoWrite(context.WithoutCancel(ctx), tx, false); {
	case failed != nil:
		return fmt.Errorf("%s; %w", err.Error(), failed) // The cause is not wrapped, as this must not be tried again.
	case kept != nil:
		return fmt.Errorf("nothing was applied: %s; what you saved stays, and the earlier versions are in %q", err.Error(), kept)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// staged returns the name of the "new" or the "old" version of an edit's file, or of
// the emptied "dir" that stood in its place.
func (tx transaction) staged(kind string, edit int) string {
	return path.Join(tx.staging, kind+strconv.Itoa(edit))
}

func (tx transaction) run() error {
	if err := tx.root.Mkdir(tx.staging, 0o700); err != nil {
		return err
	}
	// After a crash, git clean and git add should pass it by.
	if err := tx.root.WriteFile(path.Join(tx.staging, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	for i, e := range tx.edits {
		if err := tx.stage(tx.staged("new", i), e); err != nil {
			return err
		}
	}
	// Deletions go first, as they may make room for a file or a directory.
	for _, deleting := range []bool{true, false} {
		for i, e := range tx.edits {
			if (e.to == absent) != deleting {
				continue
			}
			if err := tx.replace(i, e); errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
				return overtakenError{e.path}
			} else if err != nil {
				return err
			}
		}
	}
	// Last, so that it also sees a save that had opened its file before the move.
	files := newFolder(tx.root.Name())
	for i, e := range tx.edits {
		if was, err := files.read(tx.staged("old", i)); err != nil || was != e.from {
			return cmp.Or[error](err, overtakenError{e.path})
		}
	}
	return disk.SyncDir(tx.root, tx.staging)
}

func (tx transaction) replace(i int, e edit) error {
	if e.from != absent {
		if err := disk.Move(tx.root, e.path, tx.staged("old", i)); err != nil {
			return err
		}
	}
	if e.to == absent {
		return nil
	}
	if err := tx.makeDirs(path.Dir(e.path)); err != nil {
		return err
	}
	if info, err := tx.root.Lstat(e.path); err == nil && info.IsDir() {
		if newFolder(tx.root.Name()).blocks(e.path, nil) {
			return fs.ErrExist
		}
		if err := disk.Move(tx.root, e.path, tx.staged("dir", i)); err != nil {
			return err
		}
	}
	return disk.Move(tx.root, tx.staged("new", i), e.path)
}

// stage writes the new version. A file that was there keeps its permissions and its owner.
func (tx transaction) stage(name string, e edit) error {
	switch {
	case e.to == absent:
		return nil
	case e.to.mode == modeLink:
		return tx.root.Symlink(e.to.content, name)
	}
	was, err := tx.root.Lstat(e.path)
	if err != nil || !was.Mode().IsRegular() {
		return disk.Create(tx.root, name, []byte(e.to.content), withMode(0o666, e.to.mode), nil)
	}
	permissions := was.Mode().Perm()
	if e.from.mode != e.to.mode {
		permissions = withMode(permissions, e.to.mode)
	}
	return disk.Create(tx.root, name, []byte(e.to.content), permissions, was)
}

// withMode lets those who may read an executable run it, and nobody run the rest.
func withMode(permissions fs.FileMode, mode string) fs.FileMode {
	if mode == modeExecutable {
		return permissions | permissions&0o444>>2
	}
	return permissions &^ 0o111
}

// makeDirs looks at each step of the way afresh: where case does not count, an earlier
// edit may have put a link there under another spelling.
func (tx transaction) makeDirs(name string) error {
	dir := ""
	for step := range strings.SplitSeq(name, "/") {
		dir = path.Join(dir, step)
		if info, err := tx.root.Lstat(dir); err == nil && info.IsDir() {
			continue
		}
		if err := tx.root.Mkdir(dir, 0o777); err != nil {
			return err
		}
	}
	return nil
}

// finishWrite tidies up after a transaction that has been committed.
func (t *Tree) finishWrite(tx transaction) error {
	for _, e := range tx.edits {
		// As git does, drop the directories that a deletion has emptied.
		for dir := path.Dir(e.path); e.to == absent && dir != t.Subdir && dir != "."; dir = path.Dir(dir) {
			if files := newFolder(t.Target()); files.stat(dir) != nil && (!files.isDir(dir) || tx.root.Remove(dir) != nil) {
				break
			}
		}
	}
	return t.forgetWrite(tx)
}

func (t *Tree) forgetWrite(tx transaction) error {
	if err := tx.root.RemoveAll(tx.staging); err != nil {
		return err
	}
	return os.RemoveAll(t.intentFile())
}
