package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// An entry is a version as a snapshot names it.
type entry struct{ mode, id string }

// A delta is an edit whose contents have not been read.
type delta struct {
	path     string
	from, to entry
}

func namesIn(deltas []delta) map[string]bool {
	names := make(map[string]bool, len(deltas))
	for _, d := range deltas {
		names[d.path] = true
	}
	return names
}

// deltas returns what leads from one snapshot to another.
func (t *Tree) deltas(ctx context.Context, from, to string) (deltas []delta, err error) {
	fields, err := t.git(t.dir).Fields(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", from, to)
	for record := range slices.Chunk(fields, 2) {
		raw := strings.Fields(record[0][1:]) // Two modes, two ids and a letter.
		deltas = append(deltas, delta{record[1], entry{raw[0], raw[2]}, entry{raw[1], raw[3]}})
	}
	return deltas, err
}

// amend returns a snapshot in which each delta's file has its later version.
func (t *Tree) amend(ctx context.Context, snapshot string, deltas []delta) (string, error) {
	g, discard, err := t.withIndexOf(ctx, t.dir, snapshot)
	defer discard()
	if err != nil {
		return "", err
	}
	if err := enter(ctx, g, deltas); err != nil {
		return "", err
	}
	return g.Line(ctx, "write-tree", "--missing-ok")
}

// enter puts the later versions in an index, in place of any that stand in their way.
func enter(ctx context.Context, g git.Runner, deltas []delta) error {
	var entries strings.Builder
	for _, d := range deltas {
		entries.WriteString(d.to.mode + " " + d.to.id + "\t" + d.path + "\x00")
	}
	_, err := g.Run(ctx, entries.String(), "update-index", "-z", "--index-info")
	return err
}

// withIndexOf works on dir with a spare index, as the store's own knows which files are fresh.
func (t *Tree) withIndexOf(ctx context.Context, dir, snapshot string) (g git.Runner, discard func(), err error) {
	index := filepath.Join(t.store(), "spare-index")
	_ = os.Remove(index + ".lock") // A git that was killed left it.
	g = t.git(dir).WithEnv("GIT_INDEX_FILE=" + index)
	_, err = g.Line(ctx, "read-tree", snapshot)
	return g, func() { _ = os.Remove(index) }, err
}

// graft makes in the snapshot onto the changes that lead from one other to a third.
// A file that cannot be merged is taken as it is in to, and named. options go to
// git merge-file.
func (t *Tree) graft(ctx context.Context, from, to, onto string, options ...string) (snapshot string, conflicts Conflicts, err error) {
	changes, err := t.deltas(ctx, from, to)
	if err != nil {
		return "", nil, err
	}
	others, err := t.deltas(ctx, from, onto)
	if err != nil {
		return "", nil, err
	}
	ours := map[string]delta{}
	for _, d := range others {
		ours[d.path] = d
	}
	for i, theirs := range changes {
		if _, both := ours[theirs.path]; !both || ours[theirs.path].to == theirs.to {
			continue
		}
		sides, err := t.load(ctx, []delta{ours[theirs.path], theirs})
		if err != nil {
			return "", nil, err
		}
		merged, clean, err := t.merge(ctx, sides[0].from, sides[0].to, sides[1].to, options...)
		if err == nil && clean {
			changes[i].to, err = t.keep(ctx, merged)
		} else {
			conflicts = append(conflicts, theirs.path)
		}
		if err != nil {
			return "", nil, err
		}
	}
	snapshot, err = t.amend(ctx, onto, changes)
	return snapshot, conflicts, err
}

// keep puts a version in the store.
func (t *Tree) keep(ctx context.Context, v version) (entry, error) {
	id, err := t.git(t.dir).Run(ctx, v.content, "hash-object", "-w", "--stdin")
	return entry{v.mode, strings.TrimSpace(id)}, err
}
