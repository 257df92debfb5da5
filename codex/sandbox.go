package codex

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	profileName     = "dsh-gateway"
	readOnlyProfile = ":read-only"
)

var builtInProfiles = map[driver.Permission]string{
	driver.ReadOnly: readOnlyProfile, driver.WorkspaceWrite: ":workspace", driver.FullAccess: ":danger-full-access",
}

func tempDir(spec driver.Spec) string { return filepath.Join(spec.Scratch, "tmp") }

// writableRoots are the places outside the workspace where commands may write.
func writableRoots(spec driver.Spec) []string {
	roots := append([]string{tempDir(spec)}, spec.AddDirs...)
	if spec.Cache != "" {
		roots = append(roots, spec.Cache)
	}
	return roots
}

// confine returns the parameters that give a turn its permission, and adds to
// config what they refer to. The thread itself always starts read-only: given
// more, Codex would record the repository as trusted and load its settings.
func (s *session) confine(user userConfig, config settings) (object, error) {
	spec := s.spec
	if spec.Permission == driver.FullAccess {
		return object{"sandboxPolicy": object{"type": "dangerFullAccess"}}, nil
	}
	// The user's writable_roots would count as workspaces, whatever the policy.
	roots := []string{spec.Workspace}
	if spec.Permission == driver.WorkspaceWrite {
		// As a workspace, each has its .git guarded. Under a policy that allows only
		// some profiles, nothing else may be writable.
		roots = append(roots, spec.AddDirs...)
		if user.required.AllowedPermissionProfiles != nil {
			roots = append(roots[:1], writableRoots(spec)...)
		}
	}
	// The seal below would hold approved commands too, so a root goes without:
	// there, a rule is its person's standing approval.
	closed := s.project.closed
	seal := !spec.Root && (slices.ContainsFunc(user.dirs, hasRules) || s.project.standIn != "")
	if !seal && len(closed.Hidden) == 0 && (len(closed.ReadOnly) == 0 || spec.Permission != driver.WorkspaceWrite) {
		return object{"sandboxPolicy": sandboxPolicy(spec), "runtimeWorkspaceRoots": roots}, nil
	}
	// A command that an exec-policy rule allows runs outside the sandbox, with no
	// request. But nothing leaves a sandbox that hides some path, so hide one.
	sealed := filepath.Join(spec.Scratch, "sealed")
	profile := sealedProfile(spec, sealed)
	filesystem := profile["filesystem"].(object)
	if !seal {
		delete(filesystem, sealed)
	}
	for _, path := range closed.ReadOnly {
		filesystem[path] = "read"
	}
	for _, path := range closed.Hidden {
		filesystem[path] = "deny"
	}
	config["permissions."+profileName] = profile
	config["default_permissions"] = profileName
	return object{"permissions": profileName, "runtimeWorkspaceRoots": roots}, os.MkdirAll(sealed, 0o700)
}

func sandboxPolicy(spec driver.Spec) object {
	if spec.Permission != driver.WorkspaceWrite {
		return object{"type": "readOnly", "networkAccess": false}
	}
	return object{
		"type": "workspaceWrite", "writableRoots": writableRoots(spec), "networkAccess": spec.Network,
		"excludeSlashTmp": true, "excludeTmpdirEnvVar": true,
	}
}

// sealedProfile is sandboxPolicy as a permission profile that also hides a path.
func sealedProfile(spec driver.Spec, hidden string) object {
	if spec.Permission != driver.WorkspaceWrite {
		return object{"extends": readOnlyProfile, "filesystem": object{hidden: "deny"}}
	}
	filesystem := object{hidden: "deny", ":slash_tmp": "read", ":tmpdir": "read"}
	for _, root := range writableRoots(spec) {
		filesystem[root] = "write"
	}
	return object{"extends": ":workspace", "filesystem": filesystem, "network": object{"enabled": spec.Network}}
}

func hasRules(configDir string) bool {
	entries, _ := os.ReadDir(filepath.Join(configDir, "rules")) // What cannot be read, Codex cannot load.
	return len(entries) > 0
}

// prepareSandbox makes the sandbox's directory, and starts to try the sandbox.
// That takes as long as opening the thread, so the two overlap.
func (s *session) prepareSandbox(ctx context.Context) (verdict func() error) {
	if s.spec.Permission == driver.FullAccess {
		return func() error { return nil }
	}
	err := errors.Join(os.MkdirAll(tempDir(s.spec), 0o700), s.aimCache())
	if err != nil || !s.spec.Filter.Allows(toolShell) || s.proof.Holds() {
		return func() error { return err }
	}
	// While it runs, the sandbox puts a .git into a writable workspace that has none.
	// A thread that started meanwhile would miss the AGENTS.md above.
	if s.spec.Permission == driver.WorkspaceWrite && git.Top(s.spec.Workspace) != s.spec.Workspace {
		err := s.probeSandbox(ctx)
		return func() error { return err }
	}
	probed := make(chan error, 1)
	go func() { probed <- s.probeSandbox(ctx) }()
	return func() error { return <-probed }
}

// probeSandbox runs an empty command, because Codex starts well enough without
// a sandbox and then fails every command.
func (s *session) probeSandbox(ctx context.Context) error {
	var result struct {
		ExitCode int
		Stderr   string
	}
	// An administrator's policy may refuse a lone command any more than the workspace.
	policy := sandboxPolicy(s.spec)
	delete(policy, "writableRoots")
	policy["networkAccess"] = false
	probe := object{"command": []string{"/bin/sh", "-c", ":"}, "cwd": s.spec.Workspace, "sandboxPolicy": policy, "disableTimeout": true}
	err := s.conn.Call(ctx, "command/exec", probe, &result)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		result.Stderr = refusal.Message
	} else if err != nil {
		return err
	} else if result.ExitCode == 0 {
		s.proof.Keep()
		return nil
	}
	remedy := "check that TMPDIR exists; on Linux, install bubblewrap and allow unprivileged user namespaces, or else deny the shell tools"
	if strings.Contains(result.Stderr, "crosses writable symlink") {
		remedy = "put a real directory in the place of that link, or use another provider"
	}
	return driver.Errorf(driver.CodeUnsupportedCapability,
		"Codex has no working sandbox here, so it cannot run commands at %s (%s); %s", s.spec.Permission, strings.TrimSpace(result.Stderr), remedy)
}
