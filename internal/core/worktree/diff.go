package worktree

import (
	"context"
	"slices"
	"strings"
)

// A Change is what happened to one file.
type Change struct {
	Path   string
	Status string
	From   string // the earlier path of a renamed file
}

var statuses = map[byte]string{'A': "added", 'D': "deleted", 'M': "modified", 'T': "modified", 'R': "renamed"}

// A Diff is how a tree differed from its base at one moment.
type Diff struct {
	Changes []Change
	// LeftOut are new files that are in no change although git does not ignore them:
	// those with names that git refuses, and those that look like a sandbox's leftovers.
	LeftOut []string

	tree     *Tree
	snapshot string
}

// Diff looks at the copy as it is now.
func (t *Tree) Diff(ctx context.Context) (Diff, error) {
	snapshot, err := t.capture(ctx)
	if err != nil {
		return Diff{}, err
	}
	changes, err := t.changes(ctx, t.Base, snapshot)
	if err != nil {
		return Diff{}, err
	}
	leftOut, err := t.leftOut(ctx)
	return Diff{Changes: changes, LeftOut: leftOut, tree: t, snapshot: snapshot}, err
}

// Disposable reports whether the copy is known to hold nothing that Restore would
// not bring back. An ignored file is in no patch, but may be the work asked for.
func (d Diff) Disposable(ctx context.Context) bool {
	if len(d.Changes) > 0 {
		return false
	}
	files := newFolder(d.tree.Path())
	others, err := d.tree.git(files.top).Fields(ctx, "ls-files", "-z", "--others", "--exclude="+strings.TrimSpace(leftovers))
	return err == nil && !slices.ContainsFunc(others, func(name string) bool { return !isMountPoint(files.stat(name)) })
}

// Patch returns the changes in the form that git apply takes.
func (d Diff) Patch(ctx context.Context) (string, error) {
	return d.tree.git(d.tree.dir).Run(ctx, "", "diff-tree", "--patch", "--binary", "--find-renames", d.tree.Base, d.snapshot)
}

func (t *Tree) changes(ctx context.Context, from, to string) (changes []Change, err error) {
	fields, err := t.git(t.dir).Fields(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", from, to)
	for len(fields) > 0 {
		change, n := Change{Status: statuses[fields[0][0]], Path: fields[1]}, 2
		if fields[0][0] == 'R' {
			change.From, change.Path, n = fields[1], fields[2], 3
		}
		changes, fields = append(changes, change), fields[n:]
	}
	return changes, err
}
