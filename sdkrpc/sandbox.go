package sdkrpc

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A sandbox bounds what a session may change. The plugin gets its exported
// fields, for commands.
type sandbox struct {
	// Prefixes has both levels, since a person may approve a command at the wider one.
	Prefixes map[seam.Permission][]string `json:"prefixes"`
	Denial   string                       `json:"denial"`
	Failure  string                       `json:"failure"`

	level seam.Permission
	// These paths have no links in them.
	workspace, temp string
}

// newSandbox refuses if the session needs a sandbox and there is none.
func newSandbox(ctx context.Context, spec seam.Spec) (sandbox, error) {
	box := sandbox{level: spec.Permission}
	var err error
	if box.workspace, err = filepath.EvalSymlinks(spec.Workspace); err != nil {
		return box, err
	}
	if box.temp, err = os.MkdirTemp(spec.Scratch, "tmp"); err != nil {
		return box, err
	}
	if box.temp, err = filepath.EvalSymlinks(box.temp); err != nil || box.level == seam.FullAccess || !spec.Filter.Allows(toolShell) {
		return box, err
	}
	program, arguments := "bwrap", box.bubblewrap
	box.Denial = "read-only file system"
	if runtime.GOOS == "darwin" {
		program, arguments, box.Denial = "sandbox-exec", box.seatbelt, "operation not permitted"
	}
	box.Failure = program + ": "
	path, err := environ.LookPath(spec.Env, program)
	if err == nil {
		box.Prefixes = map[seam.Permission][]string{
			seam.ReadOnly:       slices.Insert(arguments(false, false), 0, path),
			seam.WorkspaceWrite: slices.Insert(arguments(true, spec.Network), 0, path),
		}
		err = box.probe(ctx, spec)
	}
	if err != nil {
		return box, unsupported("dsh has no working sandbox here, so it cannot run commands at %s (%v); on Linux, install bubblewrap and "+
			"allow unprivileged user namespaces, or else deny the shell tools", box.level, err)
	}
	return box, nil
}

// repository stays read-only, as its hooks and settings later run outside the sandbox.
func (b sandbox) repository() string { return filepath.Join(b.workspace, ".git") }

func (b sandbox) bubblewrap(write, network bool) []string {
	args := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
	}
	if write {
		args = append(args, "--bind", b.workspace, b.workspace, "--ro-bind-try", b.repository(), b.repository(),
			"--bind", b.temp, b.temp, "--setenv", "TMPDIR", b.temp)
	}
	if !network {
		args = append(args, "--unshare-net")
	}
	return append(args, "--")
}

func (b sandbox) seatbelt(write, network bool) []string {
	profile := `(version 1) (allow default) (deny file-write*) (allow file-write* (literal "/dev/null"))`
	if write {
		profile += ` (allow file-write* (subpath (param "WORKSPACE")) (subpath (param "TEMP"))) (deny file-write* (subpath (param "GIT")))`
	}
	if !network {
		profile += ` (deny network*)`
	}
	return []string{"-D", "WORKSPACE=" + b.workspace, "-D", "TEMP=" + b.temp, "-D", "GIT=" + b.repository(), "-p", profile, "--", "/usr/bin/env", "TMPDIR=" + b.temp}
}

// probe runs an empty command, or else dsh would start and then fail every one.
func (b sandbox) probe(ctx context.Context, spec seam.Spec) error {
	process, err := spec.Launch(slices.Concat(b.Prefixes[b.level], []string{"/bin/sh", "-c", ":"}))
	if err != nil {
		return err
	}
	end := func() { _ = process.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()
	_, err = io.Copy(io.Discard, process)
	return err
}

// forbidsWriting says why a file tool may not write to target, a path with no
// links in it, or returns "" if it may.
func (b sandbox) forbidsWriting(target string) string {
	switch {
	case b.level == seam.FullAccess:
		return ""
	case b.level != seam.WorkspaceWrite:
		return fmt.Sprintf("the permission is %s", b.level)
	case isInside(b.repository(), target):
		return "the file is inside .git"
	case !isInside(b.workspace, target) && !isInside(b.temp, target):
		return "the file is outside the workspace"
	}
	return ""
}

func isInside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
