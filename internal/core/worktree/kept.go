package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// kept returns the snapshot that the checkout still has. That is the applied one, less
// the files whose change the user has taken back, as git checkout does. present counts
// the files in which the change can still be seen. The rest have been edited over.
func (t *Tree) kept(ctx context.Context) (snapshot string, present int, err error) {
	applied, err := t.edits(ctx, t.Base, t.Applied)
	if err != nil {
		return "", 0, err
	}
	files := newFolder(t.Target())
	var takenBack strings.Builder
	for _, e := range applied {
		now, err := files.read(e.path)
		if err != nil {
			return "", 0, err
		}
		switch without, clean, err := t.merge(ctx, e.to, now, e.from); {
		case err != nil:
			return "", 0, err
		case clean && without == now:
			takenBack.WriteString(e.path + "\x00")
		case clean:
			present++
		}
	}
	if takenBack.Len() == 0 {
		return t.Applied, present, nil
	}
	index := filepath.Join(t.store(), "kept-index")
	defer func() { _ = os.Remove(index) }()
	_ = os.Remove(index + ".lock") // A git that was killed left it.
	g := t.git(t.dir).WithEnv("GIT_INDEX_FILE="+index, "GIT_LITERAL_PATHSPECS=1")
	if _, err := g.Line(ctx, "read-tree", t.Applied); err != nil {
		return "", 0, err
	}
	if _, err := g.Run(ctx, takenBack.String(), "reset", "--quiet", t.Base, "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return "", 0, err
	}
	snapshot, err = g.Line(ctx, "write-tree")
	return snapshot, present, err
}

// Pending reports whether Apply has anything to bring. In doubt it says yes.
func (d Diff) Pending(ctx context.Context) bool {
	has, _, err := d.tree.kept(ctx)
	return err != nil || has != d.snapshot
}

// Delivered reports whether the checkout is known to have the change, so that the copy
// can go. That is not known once every file of it has been edited over, perhaps by
// another child's change.
func (d Diff) Delivered(ctx context.Context) bool {
	has, present, err := d.tree.kept(ctx)
	return err == nil && has == d.snapshot && present > 0 && !slices.ContainsFunc(d.LeftOut, func(name string) bool {
		return !isMountPoint(newFolder(d.tree.Path()).stat(name))
	})
}
