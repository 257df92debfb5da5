package worktree_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// setUp writes files as a setup command would.
func (r rig) setUp(files ...string) {
	r.files.T.Helper()
	r.files.Must(r.BeginSetup(r.files.T.Context()))
	r.files.Write(files...)
	r.files.Must(r.EndSetup(r.files.T.Context()))
}

func (r rig) fork() rig {
	t := r.files.T
	t.Helper()
	dir := t.TempDir()
	r.files.Must(r.Fork(t.Context(), dir, ""))
	tree, err := worktree.Open(envFor(r.checkout), dir)
	r.files.Must(err)
	t.Cleanup(tree.Close)
	return rig{tree, r.checkout, gittest.Dir{T: t, Path: tree.Path()}}
}

func listed(changes []driver.FileChange) string {
	var files []string
	for _, change := range changes {
		files = append(files, change.Status+" "+change.Path)
	}
	return strings.Join(files, ", ")
}

func TestWhatASetupWritesIsNoPartOfTheChange(t *testing.T) {
	t.Parallel()
	const lines = "1\n2\n3\n4\n5\n6\n7\n"
	c := gittest.New(t, "lock", lines, "shared", lines, "rewritten", lines, "deleted", "1", ".gitignore", "deps/\n")
	r := newRig(c)
	r.setUp("lock", "setup\n", "shared", "setup\n"+lines, "rewritten", "setup\n2\n3\n4\n5\n6\nsetup\n", "deleted", gone,
		"deps/a", "1", "gen/made", "1", "gen/edited", "1", "gen/removed", "1")
	if diff := r.diff(); len(diff.Changes)+len(diff.LeftOut) > 0 || !diff.Untouched(t.Context()) || diff.Disposable(t.Context()) {
		t.Errorf("the copy must hold no work, and stay for what cannot be restored: %q, %q", diff.Changes, diff.LeftOut)
	}

	r.files.Write("shared", "setup\n"+lines+"child\n", "rewritten", "setup\n2\n3\n4\n5\n6\nchild\n", ".gitignore", "",
		"gen/new", "child", "gen/edited", "child", "gen/removed", gone)
	diff := r.diff()
	same(t, "the changes", listed(diff.Changes), "modified .gitignore, added gen/new, modified rewritten, modified shared")
	same(t, "what is left out", fmt.Sprint(diff.LeftOut), "[gen/edited]")
	if patch, err := diff.Patch(t.Context()); err != nil || strings.Contains(patch, "setup") {
		t.Errorf("got %q, %v", patch, err)
	}
	c.Must(r.apply())
	c.Expect("lock", lines, "shared", lines+"child\n", "rewritten", "1\n2\n3\n4\n5\n6\nchild\n", "deleted", "1", "deps/a", gone, "gen/made", gone, "gen/new", "child")
}

func TestAForksOwnSetupKeepsTheChangeThatItInherits(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "lock", "1")
	r := newRig(c)
	r.setUp("lock", "2", "made", "1")
	r.files.Write("work", "child\n")
	fork := r.fork()
	fork.files.Expect("lock", "2")
	fork.setUp("lock", "3", "work", "child\nformatted\n", "more", "1")
	same(t, "the changes", listed(fork.diff().Changes), "added work")
	c.Must(fork.apply())
	c.Expect("lock", "1", "work", "child\n")
}

func TestASetupThatIsCutShortLeavesNoChange(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "lock", "1")
	home := t.TempDir()
	r := newRigAt(c, home)
	c.Must(r.BeginSetup(t.Context()))
	r.files.Write("lock", "half", "made", "half")
	r.Close()

	var err error
	r.Tree, err = worktree.Open(envFor(c), filepath.Join(home, "tree"))
	c.Must(err)
	defer r.Close()
	if diff := r.diff(); len(diff.Changes)+len(diff.LeftOut) > 0 || !diff.Untouched(t.Context()) {
		t.Errorf("got %q, %q", diff.Changes, diff.LeftOut)
	}
	if err := r.Restore(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("no agent may work where nothing counts as its change, but got %v", err)
	}
}
