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
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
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
	// cache is for commands alone.
	cache string
	// roots are the workspace and the added directories.
	roots []string
	// repositories are where each root's .git leads. They stay read-only, as their
	// hooks and settings later run outside the sandbox.
	repositories []string
	// rules is nil unless the bounds are [Restricted]. The rest is what they keep from commands.
	rules    *rules.Set
	closed   rules.Closed
	withheld []string
	// home is set only [Around] an agent, and moved are the variables that lead there.
	home  string
	moved map[string]string
}

// New returns the bounds of a session, and makes its temporary directory.
func New(spec driver.Spec) (b Bounds, err error) {
	b = Bounds{Level: spec.Permission, Network: spec.Network, cache: spec.Cache}
	if b.Workspace, err = filepath.EvalSymlinks(spec.Workspace); err != nil {
		return b, err
	}
	b.roots = append([]string{b.Workspace}, spec.AddDirs...)
	for _, root := range b.roots {
		b.repositories = append(b.repositories, Repository(root))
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
	case paths.InsideAny(b.closed.ReadOnly, target):
		return "", "the file is among the settings that restrict this agent"
	}
	for _, dir := range b.writable() {
		if paths.Inside(dir, target) {
			return dir, ""
		}
	}
	return "", "the file is outside the workspace"
}

func (b Bounds) writable() []string { return append(paths.Outermost(b.roots), b.Temp) }

// Prefix returns what to put before a command to hold it within the bounds. It
// fails, with the remedy, if env leads to no sandbox that works. At workspace-write
// the command also gets the variables of [Toolchains].
func (b Bounds) Prefix(ctx context.Context, env []string) ([]string, error) {
	arguments := bySystem(b.bubblewrap, b.seatbelt)
	path, err := environ.LookPath(env, Program)
	prefix := slices.Insert(arguments(b.variables(env)), 0, path)
	if err == nil && runtime.GOOS == "linux" && b.Level != driver.FullAccess {
		prefix, err = withSocketFilter(prefix)
	}
	if err == nil {
		err = prove(ctx, path, prefix)
	}
	if err != nil {
		return nil, fmt.Errorf("there is no working sandbox here (%w); on Linux, install bubblewrap and allow unprivileged user namespaces", err)
	}
	return append(b.withholding(), prefix...), nil
}

func (b Bounds) bubblewrap(variables map[string]string) []string {
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"}
	if b.Level == driver.FullAccess {
		return append(args, "--dev-bind", "/", "/", "--proc", "/proc", "--")
	}
	args = append(args, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
	if mounts := b.mounts(); mounts != nil {
		args = append(args, b.pins()...)
		for _, dir := range mounts {
			args = append(args, "--bind", dir, dir)
		}
		if b.cache != "" {
			args = append(args, "--bind-try", b.cache, b.cache)
		}
		for _, repository := range b.repositories {
			args = append(args, "--ro-bind-try", repository, repository)
		}
		for name, value := range variables {
			args = append(args, "--setenv", name, value)
		}
		args = append(args, "--setenv", "TMPDIR", b.Temp)
	}
	if !b.online() {
		args = append(args, "--unshare-net")
	}
	return slices.Concat(args, b.covers(), []string{"--"})
}

func (b Bounds) seatbelt(variables map[string]string) []string {
	var parameters, settings []string
	profile := `(version 1) (allow default)`
	if b.Level != driver.FullAccess {
		profile += ` (deny file-write*) (allow file-write* (literal "/dev/null"))`
	}
	if mounts := b.mounts(); mounts != nil {
		rule := func(verdict, path string) {
			name := fmt.Sprint("PATH", len(parameters)/2)
			parameters = append(parameters, "-D", name+"="+path)
			profile += fmt.Sprintf(` (%s file-write* (subpath (param %q)))`, verdict, name)
		}
		for _, dir := range mounts {
			rule("allow", dir)
		}
		if b.cache != "" {
			rule("allow", b.cache)
		}
		for _, repository := range b.repositories {
			rule("deny", repository)
		}
		for name, value := range variables {
			settings = append(settings, name+"="+value)
		}
	}
	if !b.online() {
		profile += ` (deny network*)`
	} else if b.Level != driver.FullAccess {
		// Names are resolved through the one socket that stays open.
		profile += ` (deny network-outbound (remote unix-socket)) (allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`
	}
	covers, closed := b.seatbeltCovers()
	return slices.Concat(parameters, closed, []string{"-p", profile + covers, "--", "/usr/bin/env", "TMPDIR=" + b.Temp}, settings)
}

func (b Bounds) online() bool {
	return b.home != "" || b.Level == driver.FullAccess || b.Level == driver.WorkspaceWrite && b.Network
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
