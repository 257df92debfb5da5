package worktree_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

const fiveLines = "1\n2\n3\n4\n5\n"

func (r rig) expectDelivered(want bool) {
	r.files.T.Helper()
	if got := r.diff().Delivered(r.files.T.Context()); got != want {
		r.files.T.Errorf("delivered: %t, want %t", got, want)
	}
}

func (r rig) branch(name string, how worktree.Delivery) (worktree.Outcome, error) {
	r.checkout.Write("../.gitconfig", "[user]\nname=User\nemail=user@example.com\n")
	return r.diff().Branch(r.files.T.Context(), name, "Fix it\n", how)
}

func conflictsOf(err error) string {
	conflicts, _ := errors.AsType[worktree.Conflicts](err)
	return strings.Join(conflicts, " ")
}

func TestLinesAreCountedForEachChange(t *testing.T) {
	t.Parallel()
	r := newRig(gittest.New(t, "a\tb", fiveLines, "binary", "\x00", "old", strings.Repeat("same\n", 20), "z", "1\n"))
	r.files.Write("a\tb", "1\n2\nC\n", "binary", "\x00\x01", "old", gone, "new", strings.Repeat("same\n", 21), "z", gone)
	diff := r.diff()
	counts, err := diff.Lines(t.Context())
	r.files.Must(err)
	same(t, "the changes", listed(diff.Changes), "modified a\tb, modified binary, renamed new, deleted z")
	same(t, "the counts", fmt.Sprint(counts), "[{1 3 false} {0 0 true} {1 0 false} {0 1 false}]")
}

func TestAChangeIsAppliedPartByPart(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "dir/a", "1", "dir2", "1", "old", fiveLines, "disputed", "1", "file", "1")
	r := newRig(c)
	r.files.Write("dir/a", "2", "dir/b", "2", "dir2", "2", "old", gone, "new", fiveLines, "disputed", "2", "file", gone, "file/below", "2")
	c.Write("disputed", "mine")
	before, trial := c.Picture(), only("dir")
	trial.DryRun = true
	outcome, err := r.diff().Apply(t.Context(), trial)
	c.Must(err)
	same(t, "a trial", fmt.Sprint(listed(outcome.Changes), "; ", outcome.Remaining), "modified dir/a, added dir/b; 5")
	trial.Paths = nil
	_, err = r.diff().Apply(t.Context(), trial)
	same(t, "a trial's conflicts", conflictsOf(err), "disputed")
	same(t, "a file in the way", conflictsOf(r.apply("file/below")), "file")
	same(t, "paths that select nothing", fmt.Sprint(r.apply("dir", "di", "dir/*")), "no change to di, dir/*")
	same(t, "the checkout", c.Picture(), before)

	c.Must(errors.Join(r.apply("dir", "new"), r.apply("dir")))
	c.Expect("dir/a", "2", "dir/b", "2", "dir2", "1", "old", gone, "new", fiveLines, "file", "1")
	r.expectDelivered(false)
	c.Write("disputed", "1")
	outcome, err = r.diff().Apply(t.Context(), only("."))
	c.Must(err)
	same(t, "the rest", listed(outcome.Changes), "modified dir2, modified disputed, deleted file, added file/below")
	r.expectDelivered(true)
}

func TestABranchHasTheChangeAndNothingOfTheUsers(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "text", fiveLines, "deleted", "1", "script", "1", "file", "1")
	start := c.Git("rev-parse", "HEAD")
	c.Write("text", "dirty\n2\n3\n4\n5\n", "secret", "1")
	r := newRig(c)
	r.files.Write("text", "dirty\n2\n3\n4\nchild\n", "deleted", gone, "new/link", "-> ../text", "file", gone, "file/below", "2")
	c.Must(os.Chmod(r.files.Join("script"), 0o755))
	c.Git("commit", "--allow-empty", "--message=Later")
	before, trial := c.Picture(), only()
	trial.DryRun = true
	outcome, err := r.branch("fix/all", trial)
	c.Must(err)
	same(t, "a trial's commit and parent", outcome.Commit+outcome.Parent, start)
	same(t, "the checkout after a trial", c.Picture(), before)

	before = c.Picture(".git") + c.Read(".git/index") + c.Read(".git/HEAD")
	_, err = r.branch("part", only("text"))
	c.Must(err)
	same(t, "the part", c.Git("show", "--format=%an %P %s", "--name-only", "part"), "User "+start+" Fix it\n\ntext")
	r.expectDelivered(false)
	outcome, err = r.branch("fix/all", only())
	c.Must(err)
	same(t, "the commit", c.Git("rev-parse", "fix/all"), outcome.Commit)
	same(t, "its files", c.Git("ls-tree", "-r", "--format=%(objectmode) %(path)", "fix/all"), "100644 file/below\n120000 new/link\n100755 script\n100644 text")
	same(t, "its text", c.Git("show", "fix/all:text"), "1\n2\n3\n4\nchild")
	same(t, "the checkout", c.Picture(".git")+c.Read(".git/index")+c.Read(".git/HEAD"), before)
	same(t, "the repository's faults", c.Git("fsck", "--strict"), "")

	for _, name := range []string{"part", "fix", "part/two", "-x", "a..b", "@{-1}", "HEAD"} {
		if _, err := r.branch(name, only()); !errors.As(err, new(worktree.BranchError)) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	r.expectDelivered(true)
	r.files.Write("more", "1")
	r.expectDelivered(false)
	r.files.Write("more", gone)
	c.Git("branch", "-D", "fix/all")
	r.expectDelivered(false)
}

func TestABranchWaitsForTheWorkThatItBuildsOn(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "text", "1\n", ".gitattributes", "*.key filter=crypt\n")
	c.Sub("../library").Init("code", "1")
	c.Git("-c", "protocol.file.allow=always", "submodule", "add", c.Join("../library"), "lib")
	c.Git("commit", "--message=Second")
	c.Write("text", "dirty\n")
	r := newRig(c)
	r.files.Write("text", "dirtier\n", "lib/new", "1", "a.key", "plain")
	_, err := r.branch("fix", only("text"))
	same(t, "the conflicts with the first commit", conflictsOf(err), "text")
	_, err = r.branch("fix", only("lib"))
	same(t, "the conflicts with a submodule", conflictsOf(err), "lib")
	if _, err = r.branch("fix", only("a.key")); err == nil || !strings.Contains(err.Error(), "filter=crypt") {
		t.Errorf("a file must not be committed past its filter, but got %v", err)
	}
	c.Git("commit", "--all", "--message=Third")
	_, err = r.branch("fix", only("text"))
	c.Must(err)
	same(t, "the history", c.Git("log", "--format=%s", "fix"), "Fix it\nThird\nSecond\nFirst")
}

func TestABranchIsCommittedAsGitWould(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	for name, prepare := range map[string]func(c gittest.Dir) gittest.Dir{
		"autocrlf and no modes": func(c gittest.Dir) gittest.Dir {
			c.Git("config", "core.autocrlf", "true")
			c.Git("config", "core.fileMode", "false")
			c.Write("one", gone)
			c.Git("checkout", ".")
			c.Must(os.Chmod(c.Join("one"), 0o755))
			return c
		},
		"a sparse, shallow and partial clone": func(c gittest.Dir) gittest.Dir {
			c.Git("commit", "--allow-empty", "--message=Second")
			c.Git("config", "uploadpack.allowFilter", "true")
			c.Git("clone", "--quiet", "--sparse", "--depth=1", "--filter=blob:none", "file://"+c.Path, "../clone")
			return c.Sub("../clone")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := prepare(gittest.New(t, "one", "1\n", "dir/two", "2\n"))
			r := newRig(c)
			c.Must(os.WriteFile(r.files.Join("one"), []byte(strings.Repeat(c.Read("one"), 2)), 0))
			_, err := r.branch("fix", only())
			c.Must(err)
			same(t, "the commit", c.Git("show", "--format=", "--numstat", "--summary", "fix"), "1\t0\tone")
			same(t, "the file", c.Git("show", "fix:one"), "1\n1")
		})
	}
}

func TestABranchCannotDeleteWhatNoCommitHas(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "text", "1\n")
	c.Sub("../library").Init("code", "1")
	c.Git("-c", "protocol.file.allow=always", "submodule", "add", c.Join("../library"), "lib")
	c.Git("commit", "--message=Second")
	c.Write("draft", fiveLines)
	r := newRig(c)
	r.files.Write("lib/code", gone, "draft", gone, "moved", fiveLines)
	for path, want := range map[string]string{"lib": "lib/code", "moved": "draft"} {
		_, err := r.branch("fix-"+path, only(path))
		same(t, "the conflicts of "+path, conflictsOf(err), want)
	}
}
