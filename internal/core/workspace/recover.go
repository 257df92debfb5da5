package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Recover finishes or undoes each apply whose process has died. It costs one look at a
// directory unless there is one. What it cannot do it reports, and leaves for next time.
func (t *Trees) Recover() {
	marks, _ := os.ReadDir(t.Home.Applying()) // Mostly there is none.
	for _, mark := range marks {
		id := mark.Name()
		if worktree.InUse(t.Home.Tree(id)) {
			continue
		}
		err := t.with(id, func(tree *worktree.Tree) error {
			ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
			defer cancel()
			return t.recover(ctx, id, tree)
		})
		if driver.CodeOf(err) == driver.CodeNotFound {
			err = os.RemoveAll(t.mark(id))
		}
		if err != nil {
			t.Say("An apply of child %s was cut short, and %v.", id, err)
		}
	}
}

func (t *Trees) recover(ctx context.Context, id string, tree *worktree.Tree) error {
	recovery, err := tree.Recover(ctx)
	if err != nil {
		return err
	}
	if recovery.Undone {
		t.Say("An apply of child %s was cut short, so %q has been put back as it was. Apply it again.", id, tree.Target())
	}
	if recovery.Kept != nil {
		t.Say("Some files had been changed since, and stay so. Their earlier versions are beside them: %s.", quoteSome(recovery.Kept))
	}
	return os.RemoveAll(t.mark(id))
}

// marked runs an apply with a mark in the home, by which the next command finds it if
// this process dies.
func (t *Trees) marked(ctx context.Context, id string, tree *worktree.Tree, apply func() error) error {
	err := t.recover(ctx, id, tree)
	if err == nil {
		err = os.MkdirAll(t.mark(id), 0o700)
	}
	if err != nil {
		return err
	}
	err = apply()
	_ = t.recover(context.WithoutCancel(ctx), id, tree) // If that fails, the mark stays.
	return err
}

func (t *Trees) mark(id string) string { return filepath.Join(t.Home.Applying(), id) }
