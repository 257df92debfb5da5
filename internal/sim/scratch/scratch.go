// Package scratch builds a throwaway world in which real runtimes talk to the
// scripted model. Nothing in it reaches the user's settings, logins or files.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// Options describe a world.
type Options struct {
	Script scripted.Script
	// Runtimes is the directory in which the pinned runtimes are installed.
	Runtimes string
	// Programs are put on the world's PATH, under these names. They outrank the node, git and
	// sandbox helpers on this process's PATH. A world takes only that and DSH_GATEWAY_NODE from outside.
	Programs map[string]string
	// CodexModel is the model in Codex's configuration. Empty leaves its default.
	CodexModel string
}

// A World is a set of temporary directories, an environment and a model.
type World struct {
	// Dir holds everything else.
	Dir  string
	Home string
	// Workspace is a git repository with one commit, which holds README.md.
	Workspace string
	// GatewayHome is the default one for Home, as hosts strip variables.
	GatewayHome string
	// Bin is the first directory on PATH.
	Bin string
	// CodexConfig is the path of Codex's config.toml.
	CodexConfig string
	// DshHome is the default one for Home.
	DshHome  string
	Runtimes string
	// Env is the whole environment for a process in the world.
	Env   []string
	Model *scripted.Server

	settings []string
}

// New builds a world. The caller must Close it.
func New(options Options) (*World, error) {
	dir, err := os.MkdirTemp("", "dshg-")
	if err != nil {
		return nil, err
	}
	// Runtimes report resolved paths, and macOS reaches /tmp through a link.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	home := filepath.Join(dir, "home")
	w := &World{
		Dir: dir, Home: home, Workspace: filepath.Join(dir, "project"), Bin: filepath.Join(dir, "bin"),
		GatewayHome: filepath.Join(home, ".dsh-gateway"), CodexConfig: filepath.Join(home, ".codex", "config.toml"),
		DshHome: filepath.Join(home, ".dsh"), Runtimes: options.Runtimes,
	}
	if w.Model, err = scripted.Start(options.Script); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	w.Env = []string{
		"HOME=" + w.Home,
		"PATH=" + w.Bin + ":/usr/bin:/bin:/usr/sbin:/sbin",
		"TMPDIR=" + w.tmp(),
		"XDG_RUNTIME_DIR=" + w.runtimeDir(),
		"LANG=C.UTF-8",
		"SHELL=/bin/bash",
		"GIT_CONFIG_NOSYSTEM=1",
		"GORACE=atexit_sleep_ms=0", // A gateway built with -race otherwise sleeps for a second as it exits.
		runtimes.RootVariable + "=" + w.Runtimes,
	}
	if err := w.furnish(options); err != nil {
		return nil, errors.Join(fmt.Errorf("build a scratch world: %w", err), w.Close())
	}
	return w, nil
}

// Close kills what still runs in the world, stops the model and deletes the files.
func (w *World) Close() error {
	return errors.Join(w.killAll(), w.Model.Close(), os.RemoveAll(w.Dir))
}

// Command prepares a program to run in the workspace, with the world's
// environment and PATH.
func (w *World) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := environ.LookPath(w.Env, name)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.Err = w.Workspace, slices.Clone(w.Env), err
	return cmd
}

// Path returns the absolute path of a name in the workspace.
func (w *World) Path(name string) string { return filepath.Join(w.Workspace, name) }

// WriteFile writes a file and its directories. A relative name is in the workspace.
func (w *World) WriteFile(name, content string) error {
	if !filepath.IsAbs(name) {
		name = w.Path(name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(content), 0o600)
}

func (w *World) tmp() string { return filepath.Join(w.Dir, "tmp") }

// runtimeDir holds the sockets of the world's hosts, apart from those of the user's own.
func (w *World) runtimeDir() string { return filepath.Join(w.Dir, "run") }

func (w *World) furnish(options Options) error {
	for _, dir := range []string{w.GatewayHome, w.Bin, w.tmp(), w.runtimeDir()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	err := errors.Join(
		w.linkPrograms(options),
		w.aimAgents(options),
		w.WriteFile(filepath.Join(w.Home, ".gitconfig"), gitConfig),
		w.WriteFile("README.md", "# Scratch project\n"),
	)
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "--template="}, {"add", "."}, {"commit", "-m", "Start"}} {
		if output, err := w.Command(context.Background(), "git", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w; is git installed? %s", args[0], err, output)
		}
	}
	return nil
}

const gitConfig = `[user]
name = Scratch
email = scratch@example.invalid
[init]
defaultBranch = main
[maintenance]
auto = false
`
