package runtimes

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

//go:embed pins/*/package.json pins/*/package-lock.json
var pins embed.FS

const (
	lockPoll  = 100 * time.Millisecond
	heartbeat = 10 * time.Second
	// maxNpmOutput is how much of a failed npm's output goes into the error.
	maxNpmOutput = 2048
)

// Install fetches the runtime with the npm on env's PATH, unless it is already
// there. It works in a staging directory and renames that into place, so a
// runtime is either complete or absent. progress may be nil.
func (r Runtime) Install(ctx context.Context, root string, env []string, progress io.Writer) error {
	if r.Installed(root) {
		return nil
	}
	say := func(format string, args ...any) {
		if progress != nil {
			_, _ = fmt.Fprintf(progress, format+"\n", args...)
		}
	}
	if err := r.install(ctx, root, env, say); err != nil {
		return fmt.Errorf("install %s %s: %w", r.Name, r.Version, err)
	}
	return nil
}

type printer func(format string, args ...any)

func (r Runtime) install(ctx context.Context, root string, env []string, say printer) error {
	if root == "" {
		return fmt.Errorf("HOME is not set; set it or %s", RootVariable)
	}
	npm, env, err := r.findNpm(ctx, env)
	if err != nil {
		return err
	}
	lock, err := r.lock(ctx, root, say)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if r.Installed(root) {
		return nil
	}

	say("Installing %s %s from npm into %s", r.Package, r.Version, r.Dir(root))
	stage, err := r.stage(root)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stage) }() // The next install tries again.
	if err := runNpm(ctx, npm, stage, env, say); err != nil {
		return err
	}
	if r.binaryIn(stage) == "" {
		return fmt.Errorf("npm left out the program for %s/%s, as it does when a download fails; "+
			"check the network and free disk space, then try again", runtime.GOOS, runtime.GOARCH)
	}
	// Whatever is in the way has lost its program.
	if err := os.RemoveAll(r.Dir(root)); err != nil {
		return err
	}
	if err := os.Rename(stage, r.Dir(root)); err != nil {
		return err
	}
	say("Installed %s %s", r.Name, r.Version)
	return nil
}

// findNpm returns npm, and an environment in which it finds a node.
func (r Runtime) findNpm(ctx context.Context, env []string) (string, []string, error) {
	node, err := r.Node(ctx, env)
	if err != nil {
		return "", nil, err
	}
	env = append(slices.Clip(env), "PATH="+environ.Get(env, "PATH")+string(filepath.ListSeparator)+filepath.Dir(node))
	npm, err := environ.LookPath(env, "npm")
	if err != nil {
		return "", nil, errors.New("npm is not on PATH; install it with Node.js (https://nodejs.org) or from your system's packages")
	}
	return npm, env, nil
}

// lock waits for the right to install r under root. Closing the file, or dying,
// gives it up.
func (r Runtime) lock(ctx context.Context, root string, say printer) (*os.File, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(root, "."+r.Name+".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	announce := sync.OnceFunc(func() { say("Waiting for another process to install %s", r.Name) })
	err = backoff.Retry(func() error {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return backoff.Permanent(err)
		}
		announce()
		return err
	}, backoff.WithContext(backoff.NewConstantBackOff(lockPoll), ctx))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// stage returns a new directory that holds the pin. Its name is never reused,
// because the npm of a killed gateway may still be writing to an older one.
func (r Runtime) stage(root string) (string, error) {
	pattern := "." + r.Name + ".partial-*"
	for _, abandoned := range paths.Glob(root, pattern) {
		_ = os.RemoveAll(abandoned) // What is left only takes space.
	}
	pin, err := fs.Sub(pins, "pins/"+r.Name)
	if err != nil {
		return "", err
	}
	stage, err := os.MkdirTemp(root, pattern)
	if err != nil {
		return "", err
	}
	return stage, os.CopyFS(stage, pin)
}

func runNpm(ctx context.Context, npm, dir string, env []string, say printer) error {
	// The flags outrank a user's npm settings that would leave the program out.
	cmd := exec.CommandContext(ctx, npm, "ci", "--ignore-scripts", "--legacy-peer-deps", "--include=optional",
		"--global=false", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
	var output strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, env, &output, &output, time.Second

	began, done := time.Now(), make(chan error, 1)
	go func() { done <- cmd.Run() }()
	for tick := time.Tick(heartbeat); ; {
		select {
		case <-tick:
			say("  still downloading (%s)", time.Since(began).Round(time.Second))
		case err := <-done:
			if err == nil || ctx.Err() != nil {
				return ctx.Err()
			}
			said := strings.TrimSpace(output.String())
			said = environ.Policy{}.Masker(env).Replace(said)
			return fmt.Errorf("npm ci failed (%w); check the network and npm's registry setting, then try again:\n%s",
				err, strings.ToValidUTF8(said[:min(len(said), maxNpmOutput)], ""))
		}
	}
}
