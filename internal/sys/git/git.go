// Package git is the one place that runs git. It turns off a repository's hooks
// and file system monitor, bounds the output, and puts git's own words in errors.
// A repository's filters still run, unless [Runner.WithoutFilters] turns them off.
package git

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

// MaxOutput is the most that a command may print, unless its runner has another limit.
const MaxOutput = 256 << 20

var errTooLarge = errors.New("it printed more than 256 MiB; take the large files out of the checkout")

// A Runner says where and how to run git. Its methods never change it.
type Runner struct {
	dir          string
	env, options []string
	limit        int
	overLimit    error
}

// In returns a runner for dir. Git is found on the PATH of env, and gets no other
// environment.
func In(dir string, env []string) Runner {
	// An older git would take "false" for the name of a monitor to run.
	return Runner{dir: dir, env: env, limit: MaxOutput, overLimit: errTooLarge}.WithConfig("core.fsmonitor=", "core.hooksPath=/dev/null")
}

// Dir returns the directory in which git runs.
func (r Runner) Dir() string { return r.dir }

// WithEnv adds variables, each as NAME=value.
func (r Runner) WithEnv(env ...string) Runner {
	r.env = slices.Concat(r.env, env)
	return r
}

// WithConfig adds settings, each as key=value, which outrank those in any file.
func (r Runner) WithConfig(settings ...string) Runner {
	for _, setting := range settings {
		r.options = append(slices.Clip(r.options), "-c", setting)
	}
	return r
}

// WithoutFilters turns off every filter that the settings define, as one may run a
// script that a child has written. A submodule has settings of its own, so the
// caller must also keep git out of those. It needs git 2.31.
func (r Runner) WithoutFilters(ctx context.Context) (Runner, error) {
	const empty = "DSH_GATEWAY_EMPTY"
	// GIT_CONFIG would have this one command read another file than the rest do.
	lister := r
	lister.env = slices.DeleteFunc(slices.Clone(r.env), func(entry string) bool { return strings.HasPrefix(entry, "GIT_CONFIG=") })
	keys, err := lister.Fields(ctx, "config", "-z", "--name-only", "--list")
	for _, key := range keys {
		if strings.HasPrefix(key, "filter.") {
			// Unlike -c, this takes a name with "=" in it.
			r.options = append(slices.Clip(r.options), "--config-env="+key+"="+empty)
		}
	}
	return r.WithEnv(empty + "="), err
}

// WithLimit has a command that prints more than limit bytes fail, with an error
// that wraps overLimit.
func (r Runner) WithLimit(limit int, overLimit error) Runner {
	r.limit, r.overLimit = limit, overLimit
	return r
}

// Run returns what a command prints. The first of args is the command's name.
func (r Runner) Run(ctx context.Context, input string, args ...string) (string, error) {
	stdout := boundedBuffer{limit: r.limit, overLimit: r.overLimit}
	if err := r.Stream(ctx, strings.NewReader(input), &stdout, args...); err != nil {
		if stdout.err != nil {
			err = fmt.Errorf("git %s: %w", args[0], stdout.err)
		}
		return "", err
	}
	return stdout.text.String(), nil
}

// Stream is Run for input and output of any size.
func (r Runner) Stream(ctx context.Context, input io.Reader, output io.Writer, args ...string) error {
	path, err := environ.LookPath(r.env, "git")
	if err != nil {
		return errors.New("git is not on PATH; install it")
	}
	cmd := exec.CommandContext(ctx, path, slices.Concat(r.options, args)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.env, 10*time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git %s: %s (%w)", args[0], abridged(stderr.String()), cmp.Or(ctx.Err(), err))
	}
	return nil
}

// Line runs a command that prints one line.
func (r Runner) Line(ctx context.Context, args ...string) (string, error) {
	output, err := r.Run(ctx, "", args...)
	return strings.TrimSuffix(output, "\n"), err
}

// Optional is Line for a command that says no with the status 1.
func (r Runner) Optional(ctx context.Context, args ...string) (string, error) {
	output, err := r.Line(ctx, args...)
	if Status(err) == 1 {
		return "", nil
	}
	return output, err
}

// Fields runs a command whose output is separated by NULs.
func (r Runner) Fields(ctx context.Context, args ...string) ([]string, error) {
	output, err := r.Run(ctx, "", args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// Status returns the exit status that err tells of, or 0.
func Status(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// abridged keeps both ends: the cause comes before a usage text, but after warnings.
func abridged(complaint string) string {
	const end = 1000
	if complaint = strings.TrimSpace(complaint); len(complaint) <= 2*end {
		return complaint
	}
	return strings.ToValidUTF8(complaint[:end]+" … "+complaint[len(complaint)-end:], "")
}

type boundedBuffer struct {
	text           strings.Builder
	limit          int
	overLimit, err error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > b.limit {
		b.err = b.overLimit
		return 0, b.err
	}
	return b.text.Write(p)
}
