package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// maxOutput bounds a patch, and the contents of the files in one.
const maxOutput = 256 << 20

// A git says where and how to run git.
type git struct {
	dir string
	env []string
}

// userGit reads the repository at dir with its owner's settings. It is only for
// commands that list names, as others would run the repository's filters.
func userGit(env []string, dir string) git {
	g := git{dir: dir, env: []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"}}
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES"} {
		if value := environ.Get(env, name); value != "" {
			g.env = append(g.env, name+"="+value)
		}
	}
	return g
}

// git works on the files in dir with the tree's store, and nobody's settings.
func (t *Tree) git(dir string) git {
	return userGit(t.env, dir).with("GIT_DIR="+t.store(), "GIT_WORK_TREE="+dir, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=dsh-gateway", "GIT_AUTHOR_EMAIL=dsh-gateway@localhost", "GIT_COMMITTER_NAME=dsh-gateway", "GIT_COMMITTER_EMAIL=dsh-gateway@localhost")
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) run(ctx context.Context, input string, args ...string) (string, error) {
	path, err := environ.LookPath(g.env, "git")
	if err != nil {
		return "", errors.New("git is not on PATH; install it")
	}
	cmd := exec.CommandContext(ctx, path, append([]string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"}, args...)...)
	var stdout boundedBuffer
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.WaitDelay = g.dir, g.env, 10*time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("git %s: %.1000s (%w)", args[0], bytes.TrimSpace(stderr.Bytes()), cmp.Or(stdout.err, ctx.Err(), err))
	}
	return stdout.text.String(), nil
}

// line runs a command that prints one line.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	output, err := g.run(ctx, "", args...)
	return strings.TrimSuffix(output, "\n"), err
}

// optional is line for a command that says no with the status 1.
func (g git) optional(ctx context.Context, args ...string) (string, error) {
	output, err := g.line(ctx, args...)
	if status(err) == 1 {
		return "", nil
	}
	return output, err
}

// fields runs a command whose output is separated by NULs.
func (g git) fields(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.run(ctx, "", args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// status returns the exit status that err tells of, or 0.
func status(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

type boundedBuffer struct {
	text strings.Builder
	err  error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxOutput {
		b.err = errors.New("the change is larger than 256 MiB; take the large files out of the worktree")
		return 0, io.ErrShortWrite
	}
	return b.text.Write(p)
}
