// Package sandbox says what a permission lets a child change, and holds commands
// to that: with bubblewrap on Linux, and with Seatbelt on macOS.
package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Program is the name of this system's sandbox.
var Program = bySystem("bwrap", "sandbox-exec")

// Denial is what a command says, in lower case, when the sandbox has stopped a write.
var Denial = bySystem("read-only file system", "operation not permitted")

func bySystem[T any](linux, darwin T) T {
	if runtime.GOOS == "darwin" {
		return darwin
	}
	return linux
}

// Bounds are what one session may change.
type Bounds struct {
	Level   driver.Permission
	Network bool
	// Workspace and Temp have no links in them.
	Workspace, Temp string
	// repository is where .git leads. It stays read-only, as its hooks and settings
	// later run outside the sandbox.
	repository string
}

// New returns the bounds of a session, and makes its temporary directory.
func New(spec driver.Spec) (b Bounds, err error) {
	b = Bounds{Level: spec.Permission, Network: spec.Network}
	if b.Workspace, err = filepath.EvalSymlinks(spec.Workspace); err != nil {
		return b, err
	}
	b.repository = filepath.Join(b.Workspace, ".git")
	if resolved, err := filepath.EvalSymlinks(b.repository); err == nil {
		b.repository = resolved
	}
	if b.Temp, err = os.MkdirTemp(spec.Scratch, "tmp"); err != nil {
		return b, err
	}
	b.Temp, err = filepath.EvalSymlinks(b.Temp)
	return b, err
}

// Writable returns the directory under which target, a path with no links in it,
// may be written. Otherwise it says why target may not be.
func (b Bounds) Writable(target string) (dir, forbidden string) {
	switch {
	case b.Level == driver.FullAccess:
		return "/", ""
	case b.Level != driver.WorkspaceWrite:
		return "", fmt.Sprintf("the permission is %s", b.Level)
	case b.inRepository(target):
		return "", "the file is inside .git"
	case Inside(b.Workspace, target):
		return b.Workspace, ""
	case Inside(b.Temp, target):
		return b.Temp, ""
	}
	return "", "the file is outside the workspace"
}

// Inside reports whether path is dir or lies under it, going by their names.
func Inside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Prefix returns what to put before a command to hold it within the bounds. It
// fails, with the remedy, if env leads to no sandbox that works.
func (b Bounds) Prefix(ctx context.Context, env []string) ([]string, error) {
	arguments := bySystem(b.bubblewrap, b.seatbelt)
	path, err := environ.LookPath(env, Program)
	prefix := slices.Insert(arguments(), 0, path)
	if err == nil && runtime.GOOS == "linux" && b.Level != driver.FullAccess {
		prefix, err = withSocketFilter(prefix)
	}
	if err == nil {
		err = prove(ctx, path, prefix)
	}
	if err != nil {
		return nil, fmt.Errorf("there is no working sandbox here (%w); on Linux, install bubblewrap and allow unprivileged user namespaces", err)
	}
	return prefix, nil
}

func (b Bounds) bubblewrap() []string {
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"}
	if b.Level == driver.FullAccess {
		return append(args, "--dev-bind", "/", "/", "--proc", "/proc", "--")
	}
	args = append(args, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
	if b.Level == driver.WorkspaceWrite {
		args = append(args, "--bind", b.Workspace, b.Workspace, "--ro-bind-try", b.repository, b.repository,
			"--bind", b.Temp, b.Temp, "--setenv", "TMPDIR", b.Temp)
	}
	if !b.online() {
		args = append(args, "--unshare-net")
	}
	return append(args, "--")
}

func (b Bounds) seatbelt() []string {
	profile := `(version 1) (allow default)`
	if b.Level != driver.FullAccess {
		profile += ` (deny file-write*) (allow file-write* (literal "/dev/null"))`
	}
	if b.Level == driver.WorkspaceWrite {
		profile += ` (allow file-write* (subpath (param "WORKSPACE")) (subpath (param "TEMP"))) (deny file-write* (subpath (param "GIT")))`
	}
	if !b.online() {
		profile += ` (deny network*)`
	} else if b.Level != driver.FullAccess {
		// Names are resolved through the one socket that stays open.
		profile += ` (deny network-outbound (remote unix-socket)) (allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`
	}
	return []string{"-D", "WORKSPACE=" + b.Workspace, "-D", "TEMP=" + b.Temp, "-D", "GIT=" + b.repository, "-p", profile, "--", "/usr/bin/env", "TMPDIR=" + b.Temp}
}

func (b Bounds) online() bool {
	return b.Level == driver.FullAccess || b.Level == driver.WorkspaceWrite && b.Network
}

// proven holds the programs that have worked, so that a start costs no process.
var proven struct {
	sync.Mutex
	programs []string
}

// prove runs an empty command, or else a child would start and then fail every one.
func prove(ctx context.Context, program string, prefix []string) error {
	proven.Lock()
	defer proven.Unlock()
	if slices.Contains(proven.programs, program) {
		return nil
	}
	probe := exec.CommandContext(ctx, prefix[0], slices.Concat(prefix[1:], []string{"/bin/sh", "-c", ":"})...)
	probe.Env = []string{}
	if output, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	proven.programs = append(proven.programs, program)
	return nil
}
