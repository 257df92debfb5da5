package workspace

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Changes are all that a child has changed in its worktree, committed or not.
type Changes struct {
	ID string `json:"id"`
	driver.Worktree
	// Unapplied is set if Apply has something to bring into the checkout.
	Unapplied bool `json:"unapplied"`
	// LeftOut are the child's files that are no part of the change, although git does not
	// ignore them: those whose names git refuses, empty read-only ones, which a sandbox
	// leaves behind, and its edits of files that were included or made by the setup.
	LeftOut []string `json:"leftOut,omitempty"`
	// Patch is in the form that git apply takes. It holds the files' own bytes,
	// which need not be UTF-8.
	Patch string `json:"patch"`
	// Stat has an entry for each of Files. DiffStat sets it in place of Patch.
	Stat []FileStat `json:"stat,omitempty"`
}

// A FileStat counts the lines that a child has added to a file and deleted from it.
type FileStat struct {
	driver.FileChange
	Added   int `json:"added"`
	Deleted int `json:"deleted"`
	// Binary is set if the file has no lines to count.
	Binary bool `json:"binary,omitempty"`
}

// Diff returns the change that a child in a worktree has made so far.
func (t *Trees) Diff(ctx context.Context, view ledger.View, id string) (Changes, error) {
	return t.describe(ctx, view, id, func(diff worktree.Diff, changes *Changes) (err error) {
		changes.Patch, err = diff.Patch(ctx)
		return err
	})
}

// DiffStat is Diff with counts of lines in place of the patch.
func (t *Trees) DiffStat(ctx context.Context, view ledger.View, id string) (Changes, error) {
	return t.describe(ctx, view, id, func(diff worktree.Diff, changes *Changes) error {
		counts, err := diff.Lines(ctx)
		for i, lines := range counts {
			changes.Stat = append(changes.Stat, FileStat{changes.Files[i], lines.Added, lines.Deleted, lines.Binary})
		}
		return err
	})
}

func (t *Trees) describe(ctx context.Context, view ledger.View, id string, detail func(worktree.Diff, *Changes) error) (Changes, error) {
	child, place, err := worktreeOf(view, id)
	if err != nil {
		return Changes{}, err
	}
	result := Changes{ID: child.ID, Worktree: place}
	err = t.inspect(child.ID, func(_ context.Context, _ *worktree.Tree, diff worktree.Diff) error {
		result.Files, result.LeftOut, result.Unapplied = fileChanges(diff.Changes), diff.LeftOut, diff.Pending(ctx)
		return detail(diff, &result)
	})
	return result, err
}

func quoteSome(paths []string) string {
	const most = 50
	var quoted []string
	for _, path := range paths[:min(len(paths), most)] {
		quoted = append(quoted, fmt.Sprintf("%q", path))
	}
	if len(paths) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(quoted, ", ")
}

func worktreeOf(view ledger.View, id string) (task.Child, driver.Worktree, error) {
	child, err := view.LookUp(id)
	if err = cmp.Or(err, child.Unreadable); err != nil {
		return task.Child{}, driver.Worktree{}, err
	}
	if child.Mode == task.Workflow {
		return task.Child{}, driver.Worktree{}, driver.Errorf(driver.CodeInvalidRequest, "%s is the run of a workflow, and has no change of its own; name one of its agents, as its result or a listing gives them", child.ID)
	}
	if child.Descriptor.Worktree == nil {
		return task.Child{}, driver.Worktree{}, driver.Errorf(driver.CodeInvalidRequest, "child %s has no worktree of its own; whatever it changed is already in %s", child.ID, child.Workspace)
	}
	return child, *child.Descriptor.Worktree, nil
}
