package worktree_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const gone = gittest.Gone

// A rig is a tree, with the checkout that it was made from.
type rig struct {
	*worktree.Tree
	checkout, files gittest.Dir
}

// envFor has a HOME beside the checkout, and variables that git must not get.
func envFor(checkout gittest.Dir) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(checkout.Path), "GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere", "GIT_EXTERNAL_DIFF=false"}
}

func newRig(d gittest.Dir) rig { return newRigAt(d, d.T.TempDir()) }

func newRigAt(d gittest.Dir, home string) rig {
	d.T.Helper()
	d.Must(os.MkdirAll(d.Path, 0o755))
	env, dir := envFor(d), filepath.Join(home, "tree")
	origin, err := worktree.Locate(d.T.Context(), env, d.Path)
	d.Must(err)
	d.Must(worktree.Create(d.T.Context(), env, dir, origin, d.Join("omitted")))
	tree, err := worktree.Open(env, dir)
	d.Must(err)
	d.T.Cleanup(tree.Close)
	return rig{tree, gittest.Dir{T: d.T, Path: origin.Checkout}, gittest.Dir{T: d.T, Path: tree.Path()}}
}

func (r rig) diff() worktree.Diff {
	r.files.T.Helper()
	diff, err := r.Diff(r.files.T.Context())
	r.files.Must(err)
	return diff
}

func only(paths ...string) worktree.Delivery {
	return worktree.Delivery{Paths: paths, Vet: func(string) error { return nil }}
}

func (r rig) apply(paths ...string) error {
	_, err := r.diff().Apply(r.files.T.Context(), only(paths...))
	return err
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func TestEveryKindOfChangeGoesOutAndComesBack(t *testing.T) {
	t.Parallel()
	const odd, essay = "-odd \"näme\"\n\t*.txt", "one\ntwo\nthree\nfour\n"
	c := gittest.New(t, "dirty", "1", "staged", "1", "deleted", "1", "binary", "\x00\x01", "link", "-> dirty", "script", "1", "old", essay,
		"file", "1", "dir/only", "1", "crlf", "a\r\nb\r\n", "tracked.log", "1", ".gitignore", "*.log\n", ".gitattributes", "* text=auto eol=crlf ident\n")
	c.Write("../.gitconfig", "[core]\nautocrlf=true\nexcludesFile=~/ignore\n[color]\nui=always\n[diff]\nnoprefix=true\n[commit]\ngpgSign=true\n[user]\nuseConfigOnly=true\n",
		"../ignore", "*.swp", ".git/info/exclude", "private\n", "dirty", "stashed")
	c.Git("stash")
	c.Write("staged", "2")
	c.Git("add", "staged")
	c.Write("dirty", "$Id$ 2\n", "deleted", gone, odd, "\xe9\n", "a.log", "1", "a.swp", "1", "private", "1", "omitted/state", "1")
	before, repository := c.Picture(), c.Sub(".git").Picture()

	r := newRig(c)
	left := []string{".git", "a.log", "a.swp", "private", "omitted"}
	same(t, "the copy", r.files.Picture(".git"), c.Picture(left...))
	same(t, "the agent's status", r.files.Git("status", "--porcelain"), "")
	same(t, "the agent's history", r.files.Git("log", "--format=%s", "main"), "First")

	r.files.Write("dirty", "3\n", "staged", gone, "binary", "\x00\x02", "link", "-> script", "old", gone, "new/name", essay, odd, "\xe8\n")
	r.files.Git("add", "--all")
	r.files.Git("commit", "--message=Part")
	r.files.Git("branch", "mine")
	r.files.Write("file", gone, "file/below", "x", "dir", "y", "crlf", "a\r\nc\r\n", "tracked.log", "2", "empty", "", "b.log", "1", ".bashrc", "", ".claude/.cc-writes/x", "1")
	c.Must(errors.Join(os.Chmod(r.files.Join("script"), 0o755), os.Chmod(r.files.Join(".bashrc"), 0o444), os.Chmod(c.Join("dirty"), 0o600)))
	diff := r.diff()
	if !slices.Contains(diff.Changes, driver.FileChange{Path: "new/name", Status: "renamed", From: "old"}) {
		t.Errorf("no rename in %q", diff.Changes)
	}
	same(t, "the checkout before apply", c.Picture(), before)
	want := r.files.Picture(".git", "b.log", ".bashrc", ".claude")

	patch, err := diff.Patch(t.Context())
	c.Must(err)
	other := newRig(c).files
	c.Write("../patch", patch)
	other.Git("--git-dir=../../store", "--work-tree=.", "apply", c.Join("../patch")) // That repository converts nothing.
	same(t, "a copy after git apply", other.Picture(".git"), want)

	c.Must(r.apply())
	same(t, "the checkout after apply", c.Picture(left...), want)
	same(t, "the repository", c.Sub(".git").Picture(), repository)
	if info, err := os.Stat(c.Join("dirty")); err != nil || info.Mode().Perm() != 0o600 || r.diff().Pending(t.Context()) {
		t.Errorf("a private file must stay so, and the change count as applied: %v, %v", info, err)
	}
}

func TestEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(c gittest.Dir) gittest.Dir{
		"no commits":   func(c gittest.Dir) gittest.Dir { return c.Sub("../fresh").Init() },
		"subdirectory": func(c gittest.Dir) gittest.Dir { return c.Sub("a/b") },
		"linked": func(c gittest.Dir) gittest.Dir {
			c.Git("worktree", "add", "../linked")
			return c.Sub("../linked")
		},
		"shallow": func(c gittest.Dir) gittest.Dir {
			c.Git("commit", "--allow-empty", "--message=Second")
			c.Git("clone", "--depth=1", "file://"+c.Path, "../shallow")
			return c.Sub("../shallow")
		},
		"sha256": func(c gittest.Dir) gittest.Dir {
			c.Git("init", "--object-format=sha256", "../long")
			return c.Sub("../long")
		},
		"tree of trees": func(c gittest.Dir) gittest.Dir {
			for i := range 4 {
				c.Write("level", fmt.Sprint(i))
				c = newRig(c).files
			}
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := prepare(gittest.New(t, "first", "1"))
			dir.Write("mine", "1")
			r := newRig(dir)
			there := r.files.Sub(r.Subdir)
			there.Expect("mine", "1")
			there.Git("log", "--patch")
			there.Write("mine", "2")
			dir.Must(r.apply())
			dir.Expect("mine", "2")
		})
	}
}

func TestNestedRepositoriesArePlainDirectories(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "first", "1")
	c.Sub("../library").Init("code", "1", ".gitignore", "*.o\n")
	c.Git("-c", "protocol.file.allow=always", "submodule", "add", c.Join("../library"), "lib")
	c.Git("commit", "--message=Second")
	c.Write("lib/code", "2", "lib/code.o", "1")
	r := newRig(c)
	r.files.Expect("lib/code", "2", "lib/code.o", gone, "lib/.git", gone)
	r.files.Write("lib/code", "3")
	r.files.Sub("made").Init().Write("new", "1")
	c.Must(r.apply())
	c.Expect("lib/code", "3", "made/new", "1", "made/.git/HEAD", gone)
}

func TestRefusalsNameTheCause(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, ".gitignore", "build\n")
	c.Write("build/x", "1")
	for says, try := range map[string]struct {
		env []string
		dir string
	}{
		"not in a git checkout": {envFor(c), c.Join("..")},
		"git ignores":           {envFor(c), c.Join("build")},
		"git is not on PATH":    {nil, c.Path},
	} {
		if _, err := worktree.Locate(t.Context(), try.env, try.dir); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestApplyMergesOrChangesNothing(t *testing.T) {
	t.Parallel()
	const lines = "1\n2\n3\n4\n5\n"
	for name, test := range map[string]struct {
		ours, theirs, want []string
		conflict           string
	}{
		"other lines":      {ours: []string{"text", "A\n2\n3\n4\n5\n"}, theirs: []string{"text", "1\n2\nC\n4\n5\n"}, want: []string{"text", "A\n2\nC\n4\n5\n"}},
		"the same change":  {ours: []string{"text", gone}, theirs: []string{"text", gone}, want: []string{"text", gone}},
		"the same line":    {ours: []string{"text", "A\n"}, theirs: []string{"text", "B\n"}, conflict: "text"},
		"binary":           {ours: []string{"text", "\x00" + lines}, theirs: []string{"text", lines + "\x00"}, conflict: "text"},
		"deleted":          {ours: []string{"text", gone}, theirs: []string{"text", "B\n"}, conflict: "text"},
		"both added":       {ours: []string{"new", "A"}, theirs: []string{"new", "B"}, conflict: "new"},
		"an ignored file":  {ours: []string{"a.log", "A"}, theirs: []string{".gitignore", "", "a.log", "B"}, conflict: "a.log"},
		"a full directory": {ours: []string{"dir/a.log", "A"}, theirs: []string{"dir", "B"}, conflict: "dir"},
		"a link above":     {ours: []string{"new", "-> .git"}, theirs: []string{"new/hooks/x", "B"}, conflict: "new/hooks/x"},
		"a link instead":   {ours: []string{"text", "-> dir/file"}, theirs: []string{"text", "B"}, conflict: "text"},
		"a link replaced":  {theirs: []string{"link", gone, "link/config", "B"}, want: []string{"link/config", "B"}},
		"a link made":      {theirs: []string{"dir", "-> .git"}, want: []string{"dir", "-> .git"}},
		"another .git":     {theirs: []string{".GIT/config", "B"}, want: []string{".GIT/config", gone}},
	} {
		t.Run(name, func(t *testing.T) {
			c := gittest.New(t, "text", lines, "dir/file", "1", "link", "-> .git", ".gitignore", "*.log\n")
			r := newRig(c)
			c.Write(test.ours...)
			r.files.Write(append(test.theirs, "bystander", "1")...)
			before, repository := c.Picture(), c.Sub(".git").Picture()
			err := r.apply()
			same(t, "the repository", c.Sub(".git").Picture(), repository)
			if test.conflict == "" {
				c.Must(err)
				c.Expect(append(test.want, "bystander", "1")...)
				return
			}
			conflicts, _ := errors.AsType[worktree.Conflicts](err)
			same(t, "the conflicts", strings.Join(conflicts, " "), test.conflict)
			same(t, "the checkout", c.Picture(), before)
		})
	}
}

func TestAFailedWriteIsUndone(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "edited", "1", "deleted", "1", "dir/file", "1")
	r := newRig(c)
	r.files.Write("edited", "2", "deleted", gone, "dir", "2", "deep/er/new", "2")
	before := c.Picture()
	r.files.Write("../../state.json", gone, "../../state.json/in the way", "") // The last step fails.
	if err := r.apply(); err == nil || !strings.Contains(err.Error(), "nothing was changed") || !r.diff().Pending(t.Context()) {
		t.Errorf("got %v", err)
	}
	same(t, "the checkout", c.Picture(), before)
}

func TestNoRepositoryRunsAProgram(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "text", "1\n2\n3\n", ".gitattributes", "* filter=trap diff=trap merge=trap\n")
	outside := c.Sub("..")
	trap := outside.Join("trap")
	c.Must(os.WriteFile(trap, []byte("#!/bin/sh\necho ran >\"$0.ran\"\n"), 0o755))
	arm := func(d gittest.Dir) {
		for _, key := range []string{"core.fsmonitor", "filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv", "diff.external", "merge.trap.driver"} {
			d.Git("config", key, trap)
		}
		for _, hook := range []string{"post-checkout", "post-index-change", "reference-transaction"} {
			d.Write(".git/hooks/"+hook, "-> "+trap)
		}
	}
	arm(c)
	outside.Write(".gitconfig", c.Read(".git/config"))
	c.Write("text", "0\n2\n3\n")
	r := newRig(c)
	r.files.Write(".git", gone)
	nested := r.files.Sub("nested").Init("file", "1")
	arm(r.files.Init("text", "0\n2\nC\n", ".gitattributes", "* filter=trap diff=trap merge=trap\ntext -diff\n"))
	arm(nested)
	c.Write("text", "A\n2\n3\n")

	if patch, err := r.diff().Patch(t.Context()); err != nil || !strings.Contains(patch, "\n+C\n") {
		t.Errorf("got %q, %v", patch, err)
	}
	newRig(r.files)
	c.Must(r.apply())
	c.Expect("text", "A\n2\nC\n")
	outside.Expect("trap.ran", gone)
	c.Git("status")
	outside.Expect("trap.ran", "ran\n")
}

func TestTreesAreMadeSideBySide(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "first", "1")
	c.Write("first", "2")
	var making sync.WaitGroup
	for range 6 {
		dir, origin := t.TempDir(), worktree.Origin{Checkout: c.Path, Subdir: "."}
		making.Go(func() {
			if err := worktree.Create(t.Context(), envFor(c), dir, origin, ""); err != nil {
				t.Error(err)
			}
			gittest.Dir{T: t, Path: origin.PathIn(dir)}.Expect("first", "2")
		})
	}
	making.Wait()
}

func TestIgnoringAnAppliedFileDoesNotDeleteIt(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "first", "1")
	r := newRig(c)
	r.files.Write("local.conf", "1", "draft", "1")
	c.Must(r.apply())
	r.files.Write(".gitignore", "local.conf\ndraft\n", "draft", gone)
	c.Must(r.apply())
	c.Expect("local.conf", "1", "draft", gone)
}

func TestASubmoduleThatIsNoRepositoryIsLeftOut(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "first", "1")
	c.Git("update-index", "--add", "--cacheinfo", "160000,"+c.Git("rev-parse", "HEAD")+",lib")
	c.Must(os.MkdirAll(c.Join("lib/.git"), 0o700)) // As a clone that was cut short leaves it.
	newRig(c).files.Expect("first", "1")
}

func TestACopyWithAnIgnoredFileIsNotDisposable(t *testing.T) {
	t.Parallel()
	r := newRig(gittest.New(t, ".gitignore", "*.log\n", "tracked.log", "1"))
	r.files.Write(".bashrc", "", ".claude/.cc-writes/x", "1")
	r.files.Must(os.Chmod(r.files.Join(".bashrc"), 0o444))
	if !r.diff().Disposable(t.Context()) {
		t.Error("what a sandbox leaves must not keep the copy")
	}
	r.files.Write("out/report.log", "1")
	if diff := r.diff(); len(diff.Changes) > 0 || diff.Disposable(t.Context()) {
		t.Errorf("an ignored file must keep the copy, and be no change: %q", diff.Changes)
	}
}
