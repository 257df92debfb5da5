package git_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

func newCheckout(t *testing.T) (gittest.Dir, git.Runner) {
	t.Parallel()
	c := gittest.New(t, "notes", "heron\n")
	return c, git.In(c.Path, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"})
}

func TestARepositorysHooksAndMonitorDoNotRun(t *testing.T) {
	c, g := newCheckout(t)
	const hook = ".git/hooks/post-index-change"
	c.Write(hook, "#!/bin/sh\necho yes > ran\n", "notes", "egret\n")
	c.Must(os.Chmod(c.Join(hook), 0o700))
	c.Git("config", "core.fsmonitor", c.Join(hook))
	_, err := g.Run(t.Context(), "", "add", "notes")
	c.Must(err)
	c.Expect("ran", gittest.Gone)
	c.Git("reset")
	c.Expect("ran", "yes\n")
}

func TestOutputIsBounded(t *testing.T) {
	c, g := newCheckout(t)
	tooLong := errors.New("too long")
	text, err := g.WithLimit(6, tooLong).Line(t.Context(), "show", "HEAD:notes")
	c.Must(err)
	expect.Equal(t, "what just fits", text, "heron")
	_, err = g.WithLimit(5, tooLong).Line(t.Context(), "show", "HEAD:notes")
	expect.Equal(t, "whether one byte more is too long", errors.Is(err, tooLong), true)
}

func TestErrorsGiveTheCause(t *testing.T) {
	c, g := newCheckout(t)
	_, err := g.WithConfig("alias.noisy=!echo first >&2; seq 5000 >&2; echo last >&2; exit 7").Line(t.Context(), "noisy")
	expect.Equal(t, "the status", git.Status(err), 7)
	expect.Contains(t, err.Error(), "git noisy: first", "last")
	expect.Equal(t, "whether the middle is kept", strings.Contains(err.Error(), "2500"), false)

	value, err := g.Optional(t.Context(), "config", "not.set")
	c.Must(err)
	expect.Equal(t, "a setting that is absent", value, "")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = g.Line(ctx, "status")
	expect.Equal(t, "whether it was cancelled", errors.Is(err, context.Canceled), true)
}
