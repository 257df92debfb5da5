package worktree_test

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

func TestAChangeThatWasTakenBackReturnsAndIsNotDelivered(t *testing.T) {
	t.Parallel()
	const lines = "1\n2\n3\n4\n5\n"
	c := gittest.New(t, "text", lines, "deleted", "1", "dir/file", "1")
	c.Write("text", "dirty\n2\n3\n4\n5\n")
	a, b := newRig(c), newRig(c)
	a.files.Write("text", "dirty\n2\n3\n4\nA\n", "deleted", gone, "new*", "A")
	b.files.Write("text", "dirty\n2\n3\n4\nB\n")
	delivered := func(r rig, want bool) {
		t.Helper()
		if got := r.diff().Delivered(t.Context()); got != want {
			t.Errorf("delivered: %t, want %t", got, want)
		}
	}
	for _, r := range []rig{a, b, a} {
		c.Git("checkout", ".")
		delivered(r, false)
		c.Must(r.apply())
		delivered(r, true)
	}
	c.Expect("text", "1\n2\n3\n4\nA\n", "deleted", gone, "new*", "A")
	delivered(b, false)

	// An edit on top is no taking back, but may have displaced the change.
	c.Write("new*", "mine")
	if a.diff().Pending(t.Context()) {
		t.Error("an edited file counts as taken back")
	}
	delivered(a, false)

	// A change to uncommitted lines cannot return once those are gone.
	c.Write("text", "dirty\n")
	onTop := newRig(c)
	onTop.files.Write("text", "dirtier\n")
	c.Must(onTop.apply())
	c.Git("checkout", ".")
	if _, conflicts := errors.AsType[worktree.Conflicts](onTop.apply()); !conflicts {
		t.Error("it passed for applied")
	}
}

func TestWhatCannotBeAppliedIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(gittest.New(t, "first", "1"))
	r.files.Write("first", "2", "git~1", "work", "stamp", "")
	r.files.Must(os.Chmod(r.files.Join("stamp"), 0o444))
	r.files.Must(r.apply())
	if diff := r.diff(); !slices.Equal(diff.LeftOut, []string{"git~1", "stamp"}) || diff.Delivered(t.Context()) {
		t.Errorf("left out %q, delivered %t", diff.LeftOut, diff.Delivered(t.Context()))
	}
}

func TestAnAppliedFileKeepsItsOwner(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "first", "1")
	if err := os.Chown(c.Join("first"), 1234, 5678); err != nil {
		t.Skip("only root can give a file away")
	}
	r := newRig(c)
	r.files.Write("first", "2")
	c.Must(r.apply())
	info, err := os.Stat(c.Join("first"))
	c.Must(err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 {
		t.Errorf("it belongs to %d:%d", owner.Uid, owner.Gid)
	}
}
