package worktree_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func (r rig) included() string {
	r.files.T.Helper()
	included, err := r.Included(r.files.T.Context())
	r.files.Must(err)
	return fmt.Sprint(included.Files, " ", included.Paths)
}

func TestIncludedFilesAreCopiedAndNeverReachTheChange(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "app/code", "1", "app/tracked.env", "1", ".gitignore", "*.env\ndeps/\nbuild/\nomitted/\n",
		".worktreeinclude", "# For the tests.\n*.env\n!private.env\ndeps/\nomitted/\n")
	c.Sub("../library").Init("code", "1", ".gitignore", "*.env\n")
	c.Git("-c", "protocol.file.allow=always", "submodule", "add", c.Join("../library"), "lib")
	c.Sub("deps/cloned").Init("code", "1")
	c.Write("app/local.env", "1", "private.env", "1", "lib/lib.env", "1", "conf/only.env", "1", "build/out", "1", "omitted/state", "1",
		"deps/a/run", "1", "deps/b/odd \n\xe9", "1", "deps/b/.git", "gitdir: "+c.Join(".git"))
	old := time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC)
	c.Must(errors.Join(os.Chmod(c.Join("deps/a/run"), 0o500), os.Chtimes(c.Join("deps/a/run"), old, old), syscall.Mkfifo(c.Join("deps/cloned/pipe"), 0o600)))

	r := newRig(c)
	left := []string{".git", "lib/.git", "private.env", "build", "omitted", "deps/b/.git", "deps/cloned/pipe", "deps/cloned/.git"}
	same(t, "the copy", r.files.Picture(".git", "deps/cloned/.git"), c.Picture(left...))
	same(t, "a repository among them", r.files.Sub("deps/cloned").Git("log", "--format=%s"), "First")
	if got := r.included(); !strings.HasSuffix(got, " [app/local.env conf/only.env deps/ lib/lib.env]") {
		t.Errorf("included: %s", got)
	}
	if info, err := os.Stat(r.files.Join("deps/a/run")); err != nil || info.Mode().Perm() != 0o500 || !info.ModTime().Equal(old) {
		t.Errorf("a file must keep its mode and its time: %v, %v", info, err)
	}
	if !r.diff().Disposable(t.Context()) {
		t.Error("included files must not keep the copy")
	}

	r.files.Write("app/local.env", "child")
	if diff := r.diff(); len(diff.Changes) > 0 || diff.Untouched(t.Context()) {
		t.Errorf("an edit of an included file must keep the copy, and be no change: %q", diff.Changes)
	}
	r.files.Write(".gitignore", "", "conf/new", "child", "app/tracked.env", "child")
	diff := r.diff()
	same(t, "the changes", listed(diff.Changes), "modified .gitignore, modified app/tracked.env, added conf/new")
	same(t, "what is left out", fmt.Sprint(diff.LeftOut), "[app/local.env]")
	c.Must(r.apply())
	c.Expect("app/local.env", "1", "conf/new", "child")
}

func TestTheIncludeFileIsReadAsPeopleSaveIt(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, ".gitignore", "a\nb\n")
	c.Write("a", "1", "b", "1", "list", "a\nb\n")
	for text, want := range map[string]string{
		"\xef\xbb\xbfa\r\n\r\nb":               "2 [a b]",
		"\xff\xfea\x00\r\x00\n\x00b\x00\n\x00": "2 [a b]",
		"-> list":                              "2 [a b]",
		"":                                     "0 []",
	} {
		c.Write(".worktreeinclude", text)
		same(t, fmt.Sprintf("included by %q", text), newRig(c).included(), want)
	}
	c.Write(".worktreeinclude", strings.Repeat("a\n", 1<<20))
	err := worktree.Create(t.Context(), envFor(c), t.TempDir(), worktree.Origin{Checkout: c.Path, Subdir: "."}, "")
	if err == nil || !strings.Contains(err.Error(), ".worktreeinclude: it is larger than") {
		t.Errorf("got %v", err)
	}
}

func TestAnIncludeFileCannotFetchAFileFromOutside(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c, home := gittest.New(t, "code", "1"), t.TempDir()
	c.Write("../secret", "hunter2\n", ".worktreeinclude", "-> ../secret")
	r := newRigAt(c, home)
	if found, _ := exec.CommandContext(t.Context(), "find", home, "-type", "f", "-exec", "grep", "-l", "hunter2", "{}", "+").Output(); len(found) > 0 {
		t.Errorf("a child could read the secret in %s", found)
	}
	if included, err := r.Included(t.Context()); err != nil || !included.Unread {
		t.Errorf("the user must be told that the file was not read: %v, %v", included, err)
	}
}

func TestWhatLedIntoTheCheckoutLeadsIntoTheCopy(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, "src/code", "1", ".gitignore", "env\n", ".worktreeinclude", "env\n")
	const script = "#!TOP/env/bin/python\nPATH=TOP:TOP/a:%[1]s2:/x%[1]s\n"
	naming := func(top string) []string {
		return []string{
			"env/bin/pip", strings.ReplaceAll(fmt.Sprintf(script, c.Path), "TOP", top), "env/pyvenv.cfg", "command = venv " + top + "/env",
			"env/lib/a.pth", top + "/src\n", "env/lib/__editable___a_finder.py", "{'a': '" + top + "/src'}", "env/.bin/tsc", "NODE_PATH=" + top,
			"env/bin/program", "\x00" + c.Path, "env/lib/data", c.Path, "env/relative", "-> ../src", "env/system", "-> /bin/sh",
		}
	}
	c.Write(naming(c.Path)...)
	c.Write("../alias", "-> my project", "../beside", "1", "env/absolute", "-> "+c.Join("src"), "env/aliased", "-> "+c.Join("../alias/src"),
		"env/around", "-> ../../my project/src", "env/outside", "-> ../../beside", "env/top", "-> "+c.Path)
	c.Write("env/replaced/file", "1")
	c.Must(os.Link(c.Join("src/code"), c.Join("env/hard")))
	before := c.Picture()

	r := newRig(c)
	r.files.Write("env/lib/installed", "1", "env/replaced", "-> /")
	fork := r.fork()
	fork.files.Expect("env/lib/installed", "1", "env/replaced", "-> /")
	for _, files := range []gittest.Dir{r.files, fork.files} {
		files.Expect(naming(files.Path)...)
		files.Expect("env/absolute", "-> ../src", "env/aliased", "-> ../src", "env/around", "-> ../src", "env/outside", "-> "+c.Join("../beside"), "env/top", "-> ..")
		c.Must(os.WriteFile(files.Join("env/hard"), []byte("child"), 0o644))
		files.Expect("src/code", "1")
	}
	same(t, "the checkout", c.Picture(), before)
}

func TestARestoredCopyHasTheIncludedFilesOfToday(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	outside := gittest.Dir{T: t, Path: t.TempDir()}
	c := gittest.New(t, ".gitignore", "*.local.json\n", ".worktreeinclude", "*.json\n", "link", "-> "+outside.Path, "taken.local.json", "base")
	c.Write("a.local.json", "1")
	r := newRig(c)
	c.Must(r.Vacate())
	c.Git("rm", "--cached", "taken.local.json")
	c.Write("a.local.json", "2", "newer.json", "1", "link", gone, "link/b.local.json", "1", "taken.local.json", "2")
	for _, files := range []gittest.Dir{r.fork().files, r.files} {
		c.Must(r.Restore(t.Context(), ""))
		files.Expect("a.local.json", "2", "newer.json", gone, "taken.local.json", "base")
	}
	same(t, "what lies beyond a link", outside.Picture(), "")
}

func TestALinkToTheCheckoutsOwnDirectoryIsNoChange(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	c := gittest.New(t, ".gitignore", "node_modules/\n", "a/code", "1", "b/code", "1")
	c.Write("node_modules/x", "1", "a/node_modules/x", "1", "b/node_modules/x", "1", "../alias", "-> my project")
	r := newRig(c)
	relative, err := filepath.Rel(r.files.Join("b"), c.Join("b/node_modules"))
	c.Must(err)
	r.files.Write("node_modules", "-> "+c.Join("node_modules")+"/", "a/node_modules", "-> "+c.Join("../alias/a/node_modules"), "b/node_modules", "-> "+relative,
		"a/code", "2", "shortcut", "-> a")
	same(t, "the changes", listed(r.diff().Changes), "modified a/code, added shortcut")
	c.Must(r.apply())
	c.Expect("a/code", "2", "node_modules/x", "1")
	if diff := r.diff(); len(diff.LeftOut) > 0 || !diff.Delivered(t.Context()) {
		t.Errorf("the link must not pass for work: %q", diff.LeftOut)
	}
}

func TestARealVirtualEnvironmentWorksInTheCopy(t *testing.T) {
	tier.All(t)
	t.Parallel()
	c := gittest.New(t, ".gitignore", ".venv/\n", ".worktreeinclude", ".venv/\n", "src/mine.py", "")
	shell := func(d gittest.Dir, script string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = d.Path, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Join("..")}
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	shell(c, `python3 -m venv .venv; cd .venv/lib/*/site-packages; echo "$OLDPWD/src" >mine.pth`)
	r := newRig(c)
	said := shell(r.files, `.venv/bin/pip --version; . .venv/bin/activate; command -v python; python -c 'import mine; print(mine.__file__)'`)
	if strings.Count(said, r.files.Path) != 3 {
		t.Errorf("pip, python and the project's module must all be those in %s:\n%s", r.files.Path, said)
	}
}
