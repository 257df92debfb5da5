package worktree_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

func TestWorkOutlivesItsCheckoutsHistoryAndName(t *testing.T) {
	t.Parallel()
	for name, home := range map[string]func(*testing.T) string{
		"linked objects": (*testing.T).TempDir,
		"another file system": func(t *testing.T) string {
			dir, err := os.MkdirTemp("/dev/shm", "tree") //nolint:usetesting // It must be on this file system.
			if err != nil {
				t.Skip("there is no second file system")
			}
			t.Cleanup(func() { _ = disk.RemoveAll(dir) })
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := gittest.New(t, "text", "1\n2\n3\n4\n5\n", "dir/other", "1")
			r := newRigAt(c, home(t))
			r.files.Write("text", "1\n2\n3\n4\nchild\n")
			c.Write("text", "amended\n2\n3\n4\n5\n", "dir/other", "2")
			c.Git("commit", "--all", "--amend", "--message=Amended")
			c.Git("reflog", "expire", "--expire=now", "--all")
			c.Git("gc", "--prune=now", "--quiet")
			moved := c.Sub("../renamed")
			c.Must(os.Rename(c.Path, moved.Path))
			if patch, err := r.diff().Patch(t.Context()); err != nil || !strings.Contains(patch, "-5\n+child") {
				t.Errorf("got %q, %v", patch, err)
			}
			c.Must(r.Follow(t.Context(), gittest.New(t, "a stranger", "1").Path))
			if err := r.apply(); err == nil || !strings.Contains(err.Error(), "apply from its new place") {
				t.Errorf("got %v", err)
			}
			c.Init("a newcomer", "at the old place")
			c.Must(r.Follow(t.Context(), moved.Join("dir")))
			c.Must(r.apply())
			moved.Expect("text", "amended\n2\n3\n4\nchild\n")
		})
	}
}

func TestWhatGitConvertsIsNoUncommittedWork(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(c gittest.Dir){
		"autocrlf": func(c gittest.Dir) {
			c.Git("config", "core.autocrlf", "true")
			c.Write("one", gone, "two", gone)
			c.Git("checkout", ".")
		},
		"fileMode": func(c gittest.Dir) {
			c.Git("config", "core.fileMode", "false")
			c.Must(errors.Join(os.Chmod(c.Join("one"), 0o755), os.Chmod(c.Join("two"), 0o755)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := gittest.New(t, "one", "1\n", "two", "2\n")
			prepare(c)
			clean := newRig(c)
			same(t, "the start", clean.Shown(), c.Git("rev-parse", "HEAD"))
			same(t, "the copy", clean.files.Picture(".git"), c.Picture(".git"))
			same(t, "the agent's history and status", clean.files.Git("log", "--format=%s")+clean.files.Git("status", "--short"), "First")
			edited := strings.Repeat(c.Read("one"), 2)
			c.Must(os.WriteFile(clean.files.Join("one"), []byte(edited), 0o644))
			c.Must(clean.apply())
			c.Expect("one", edited)
			same(t, "the uncommitted work", newRig(c).files.Git("show", "--format=", "--numstat"), "1\t0\tone")
		})
	}
}

func TestACloneWithoutOldBlobsWorks(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "text", "old", "other", "1")
	c.Write("text", "new")
	c.Git("commit", "--all", "--message=Second")
	c.Git("config", "uploadpack.allowFilter", "true")
	c.Git("clone", "--quiet", "--filter=blob:none", "file://"+c.Path, "../partial")
	partial := c.Sub("../partial")
	partial.Write("other", "dirty")
	r := newRig(partial)
	r.files.Git("log", "--stat", "-1")
	r.files.Write("text", "child")
	c.Must(r.apply())
	partial.Expect("text", "child", "other", "dirty")
}

func TestACheckoutOfAnotherUserNeedsOnlyGitsOwnLeave(t *testing.T) {
	t.Parallel()
	c := gittest.New(t, "first", "1")
	if err := os.Chown(c.Path, 1234, 1234); err != nil {
		t.Skip("only root can give a checkout away")
	}
	if _, err := worktree.Locate(t.Context(), envFor(c), c.Path); err == nil || !strings.Contains(err.Error(), "safe.directory") || strings.Contains(err.Error(), "git init") {
		t.Errorf("got %v", err)
	}
	env := append(envFor(c), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*")
	origin, err := worktree.Locate(t.Context(), env, c.Path)
	c.Must(err)
	c.Must(worktree.Create(t.Context(), env, t.TempDir(), origin, ""))
}
