package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Paths select the files that they name, and those in the directories that they name.
// Each is clean and starts at the top of the checkout. No paths select everything.
type Paths []string

// selects takes a renamed file by either name.
func (p Paths) selects(c driver.FileChange) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(path string) bool {
		return path == "." || strings.HasPrefix(c.Path+"/", path+"/") || strings.HasPrefix(c.From+"/", path+"/")
	})
}

// Unmatched are paths that select nothing.
type Unmatched []string

func (u Unmatched) Error() string { return "no change to " + strings.Join(u, ", ") }

// A part is some of the changes that lead to a Diff's snapshot.
type part struct {
	changes []driver.FileChange
	// snapshot has just these, and remaining counts the others.
	snapshot  string
	remaining int
}

// part selects among the changes since a snapshot. The error is Unmatched if a path is
// neither among those nor in the whole change.
func (d Diff) part(ctx context.Context, since string, paths Paths) (part, error) {
	all, err := d.tree.changes(ctx, since, d.snapshot)
	if err != nil || len(paths) == 0 {
		return part{changes: all, snapshot: d.snapshot}, err
	}
	var unmatched Unmatched
	for _, path := range paths {
		if one := (Paths{path}); !slices.ContainsFunc(all, one.selects) && !slices.ContainsFunc(d.Changes, one.selects) {
			unmatched = append(unmatched, path)
		}
	}
	if unmatched != nil {
		return part{}, unmatched
	}
	p, names := part{remaining: len(all)}, map[string]bool{}
	for _, change := range all {
		if paths.selects(change) {
			p.changes, p.remaining = append(p.changes, change), p.remaining-1
			names[change.Path], names[change.From] = true, true
		}
	}
	deltas, err := d.tree.deltas(ctx, since, d.snapshot)
	if err != nil {
		return part{}, err
	}
	deltas = slices.DeleteFunc(deltas, func(d delta) bool { return !names[d.path] })
	if p.snapshot, err = d.tree.amend(ctx, since, deltas); err != nil {
		return part{}, err
	}
	return p, d.tree.onlyChanged(ctx, since, p.snapshot, deltas)
}

// onlyChanged returns Conflicts if two snapshots differ in more files than the deltas have.
// That happens where a new file has displaced one that stood in its way.
func (t *Tree) onlyChanged(ctx context.Context, from, to string, meant []delta) error {
	names := namesIn(meant)
	found, err := t.deltas(ctx, from, to)
	var displaced Conflicts
	for _, d := range found {
		if !names[d.path] {
			displaced = append(displaced, d.path)
		}
	}
	if displaced != nil {
		return displaced
	}
	return err
}
