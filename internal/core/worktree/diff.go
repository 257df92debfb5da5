package worktree

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Diff is how a tree differed from its base at one moment.
type Diff struct {
	Changes []driver.FileChange
	// LeftOut are new files that are in no change although git does not ignore them:
	// those with names that git refuses, those that look like a sandbox's leftovers, and
	// furnishings that the agent has changed.
	LeftOut []string

	tree     *Tree
	snapshot string
	given    furnishings
}

// Diff looks at the copy as it is now.
func (t *Tree) Diff(ctx context.Context) (Diff, error) {
	snapshot, given, err := t.work(ctx)
	if err != nil {
		return Diff{}, err
	}
	changes, err := t.changes(ctx, t.Base, snapshot)
	if err != nil {
		return Diff{}, err
	}
	leftOut, err := t.leftOut(ctx, given)
	return Diff{Changes: changes, LeftOut: leftOut, tree: t, snapshot: snapshot, given: given}, err
}

// Untouched reports whether the copy is known to hold no work of the agent's. An
// ignored file is in no patch, but may be the work asked for.
func (d Diff) Untouched(ctx context.Context) bool {
	switch {
	case len(d.Changes) > 0:
		return false
	case d.tree.halfSetUp():
		return true
	}
	files := newFolder(d.tree.Path())
	names, err := others(ctx, d.tree.git(files.top), "--exclude="+strings.TrimSpace(leftovers))
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		info := files.stat(name)
		return !isMountPoint(info) && !d.given.intact(name, info)
	})
}

// Disposable reports whether the copy is known to hold nothing that Restore would
// not bring back.
func (d Diff) Disposable(ctx context.Context) bool { return d.tree.Setup == nil && d.Untouched(ctx) }

// Patch returns the changes in the form that git apply takes.
func (d Diff) Patch(ctx context.Context) (string, error) {
	return d.tree.git(d.tree.dir).Run(ctx, "", "diff-tree", "--patch", "--binary", "--find-renames", d.tree.Base, d.snapshot)
}

// Lines counts what a change has added to its file and deleted from it.
type Lines struct {
	Added, Deleted int
	Binary         bool
}

// Lines returns the counts of each of the Changes.
func (d Diff) Lines(ctx context.Context) (counts []Lines, err error) {
	fields, err := d.tree.git(d.tree.dir).Fields(ctx, "diff-tree", "-r", "-z", "--numstat", "--find-renames", d.tree.Base, d.snapshot)
	for len(fields) > 0 {
		record, n := strings.SplitN(fields[0], "\t", 3), 1
		if record[2] == "" { // A renamed file's two paths follow.
			n = 3
		}
		added, binary := strconv.Atoi(record[0]) // A binary file has dashes.
		deleted, _ := strconv.Atoi(record[1])
		counts, fields = append(counts, Lines{added, deleted, binary != nil}), fields[n:]
	}
	return counts, err
}

func (t *Tree) changes(ctx context.Context, from, to string) ([]driver.FileChange, error) {
	fields, err := t.git(t.dir).Fields(ctx, "diff-tree", "-r", "-z", "--name-status", "--find-renames", from, to)
	return git.Changes(fields), err
}
