package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// kept returns the snapshot that the checkout still has. That is the applied one, less
// the files whose change the user has taken back, as git checkout does. editedOver are
// the files that have since changed in the same places, so that there is no telling.
func (t *Tree) kept(ctx context.Context) (snapshot string, editedOver []string, err error) {
	applied, err := t.edits(ctx, t.Base, t.Applied)
	if err != nil || applied == nil {
		return t.Applied, nil, err
	}
	committed := map[string]version{}
	uncommitted, _ := t.edits(ctx, cmp.Or(t.Head, t.Base), t.Base) // Head may be lost, and is only a help.
	for _, e := range uncommitted {
		committed[e.path] = e.from
	}
	files := newFolder(t.Target())
	var takenBack strings.Builder
	for _, e := range applied {
		now, err := files.read(e.path)
		if err != nil {
			return "", nil, err
		}
		switch without, clean, err := t.merge(ctx, e.to, now, e.from); {
		case err != nil:
			return "", nil, err
		case clean && without == now, !clean && now == committed[e.path]:
			takenBack.WriteString(e.path + "\x00")
		case !clean:
			editedOver = append(editedOver, e.path)
		}
	}
	if takenBack.Len() == 0 {
		return t.Applied, editedOver, nil
	}
	g, discard, err := t.withIndexOf(ctx, t.dir, t.Applied)
	defer discard()
	if err != nil {
		return "", nil, err
	}
	if _, err := g.WithEnv("GIT_LITERAL_PATHSPECS=1").Run(ctx, takenBack.String(), "reset", "--quiet", t.Base, "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return "", nil, err
	}
	snapshot, err = g.Line(ctx, "write-tree")
	return snapshot, editedOver, err
}

// Pending reports whether Apply has anything to bring. In doubt it says yes.
func (d Diff) Pending(ctx context.Context) bool {
	has, _, err := d.tree.kept(ctx)
	return err != nil || has != d.snapshot
}

// EditedOver returns the applied files that have since changed in the same places. Apply
// leaves them so.
func (t *Tree) EditedOver(ctx context.Context) []string {
	_, names, _ := t.kept(ctx) // Apply reports any error.
	return names
}

// Delivered reports whether the checkout, or one of its branches, is known to have all of
// the change, so that the copy can go. That is not known once a file of it has been edited
// over, perhaps by another child's change.
func (d Diff) Delivered(ctx context.Context) bool {
	files := newFolder(d.tree.Path())
	if slices.ContainsFunc(d.LeftOut, func(name string) bool { return !isMountPoint(files.stat(name)) }) {
		return false
	}
	has, editedOver, err := d.tree.kept(ctx)
	return err == nil && has == d.snapshot && editedOver == nil || d.onABranch(ctx)
}
