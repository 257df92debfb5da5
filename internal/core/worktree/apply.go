package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Conflicts are the paths where the checkout's changes collide with a tree's.
type Conflicts []string

func (c Conflicts) Error() string { return "conflicts in " + strings.Join(c, ", ") }

// The modes of git's trees.
const (
	modeAbsent     = "000000"
	modePlain      = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
)

// A version is a file at one time. A link's content is its target.
type version struct{ mode, content string }

var absent = version{mode: modeAbsent}

func (v version) regular() bool { return v.mode == modePlain || v.mode == modeExecutable }

// An edit takes a file from one version to another.
type edit struct {
	path     string
	from, to version
}

// maxOvertakes is how often Apply starts again because someone has saved one of its files.
const maxOvertakes = 3

// A Delivery says how a change is to be brought in.
type Delivery struct {
	Paths Paths
	// Vet is first asked about the full path of each file.
	Vet func(path string) error
	// DryRun does all but change the checkout.
	DryRun bool
}

// An Outcome is what a delivery has brought in, or would.
type Outcome struct {
	Changes []driver.FileChange
	// Remaining counts the changes that its paths did not select.
	Remaining int
	// Commit is the one that Branch has made, on top of Parent.
	Commit, Parent string
}

// Apply brings into the checkout what it does not have, all or nothing. The error is
// Conflicts if the two sides cannot be merged.
func (d Diff) Apply(ctx context.Context, how Delivery) (Outcome, error) {
	t := d.tree
	checkout, err := t.lockCheckout()
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = checkout.Close() }()
	has, _, err := t.kept(ctx)
	if err != nil {
		return Outcome{}, err
	}
	p, err := d.part(ctx, has, how.Paths)
	outcome := Outcome{Changes: p.changes, Remaining: p.remaining}
	if err != nil || len(p.changes) == 0 {
		return outcome, err
	}
	deltas, err := t.deltas(ctx, has, p.snapshot)
	if err = cmp.Or(err, t.vet(deltas, how)); err != nil {
		return Outcome{}, err
	}
	edits, err := t.load(ctx, deltas)
	if err != nil {
		return Outcome{}, err
	}
	for overtakes := 0; ; overtakes++ {
		rebased, err := t.rebase(ctx, edits)
		if err == nil && !how.DryRun {
			err = t.write(ctx, rebased, p.snapshot)
		}
		switch saved, overtaken := errors.AsType[overtakenError](err); {
		case err == nil:
			return outcome, nil
		case !overtaken:
			return Outcome{}, err
		case overtakes == maxOvertakes:
			return Outcome{}, Conflicts{saved.path}
		}
	}
}

func (t *Tree) vet(deltas []delta, how Delivery) error {
	for _, d := range deltas {
		if err := how.Vet(filepath.Join(t.Target(), d.path)); err != nil {
			return err
		}
	}
	return nil
}

// lockCheckout keeps out another tree's Apply.
func (t *Tree) lockCheckout() (*os.File, error) {
	if !t.targetIsThere() {
		return nil, fmt.Errorf("the checkout %s has gone or moved; apply from its new place, or put it back", t.Target())
	}
	return lock(t.Target())
}

// edits is deltas with the contents.
func (t *Tree) edits(ctx context.Context, from, to string) ([]edit, error) {
	deltas, err := t.deltas(ctx, from, to)
	if err != nil {
		return nil, err
	}
	return t.load(ctx, deltas)
}

// load reads the contents of deltas.
func (t *Tree) load(ctx context.Context, deltas []delta) (edits []edit, err error) {
	var ids strings.Builder
	for _, d := range deltas {
		edits = append(edits, edit{path: d.path, from: version{mode: d.from.mode}, to: version{mode: d.to.mode}})
		ids.WriteString(d.from.id + "\n" + d.to.id + "\n")
	}
	blobs, err := t.git(t.dir).Run(ctx, ids.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	for i := range edits {
		for _, v := range []*version{&edits[i].from, &edits[i].to} {
			var header string
			if header, blobs, _ = strings.Cut(blobs, "\n"); v.mode == modeAbsent {
				continue
			}
			size, err := strconv.Atoi(header)
			if err != nil {
				return nil, fmt.Errorf("the repository no longer has the base of %q; copy the files from %s", edits[i].path, t.Path())
			}
			v.content, blobs = blobs[:size], blobs[size+len("\n"):]
		}
	}
	return edits, nil
}

// rebase returns edits that make the same changes to the checkout as it is now.
func (t *Tree) rebase(ctx context.Context, edits []edit) (rebased []edit, err error) {
	files, deleted := newFolder(t.Target()), map[string]bool{}
	for _, e := range edits {
		deleted[e.path] = e.to == absent
	}
	var conflicts Conflicts
	for _, e := range edits {
		ours, err := files.read(e.path)
		if err != nil {
			return nil, err
		}
		merged, clean, err := t.merge(ctx, e.from, ours, e.to)
		switch {
		case err != nil:
			return nil, err
		case !clean, ours == absent && merged != absent && files.blocks(e.path, deleted):
			conflicts = append(conflicts, e.path)
		case merged != ours:
			rebased = append(rebased, edit{e.path, ours, merged})
		}
	}
	if conflicts != nil {
		return nil, conflicts
	}
	return rebased, nil
}

// pick merges two values that have no parts.
func pick[T comparable](base, ours, theirs T) (merged T, clean bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// merge passes options to git merge-file.
func (t *Tree) merge(ctx context.Context, base, ours, theirs version, options ...string) (merged version, clean bool, err error) {
	if merged, clean = pick(base, ours, theirs); clean || !base.regular() || !ours.regular() || !theirs.regular() {
		return merged, clean, nil
	}
	merged.mode, _ = pick(base.mode, ours.mode, theirs.mode) // With two modes, two sides agree.
	if merged.content, clean = pick(base.content, ours.content, theirs.content); clean {
		return merged, true, nil
	}
	dir := filepath.Join(t.dir, "merge")
	defer func() { _ = os.RemoveAll(dir) }()
	if err := writeFiles(dir, map[string]string{"base": base.content, "ours": ours.content, "theirs": theirs.content}); err != nil {
		return merged, false, err
	}
	// The status counts the conflicts, and is 255 for a binary file.
	args := slices.Concat([]string{"merge-file", "--stdout"}, options, []string{"ours", "base", "theirs"})
	if merged.content, err = t.git(dir).Run(ctx, "", args...); git.Status(err) > 0 {
		return merged, false, nil
	}
	return merged, err == nil, err
}
