package claudecode

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const withoutShell = "deny the tool group shell to edit without running commands"

// permissionMode never gives bypassPermissions, which refuses to run as root.
// Full access is granted one request at a time instead.
func permissionMode(spec driver.Spec) string {
	if spec.Permission.Within(driver.ReadOnly) {
		return "default"
	}
	return "acceptEdits"
}

func sandboxed(spec driver.Spec) bool {
	return spec.Permission == driver.WorkspaceWrite && spec.Filter.Allows(shellTool)
}

// confine adds the limits of a bounded child to settings.
func confine(settings object, spec driver.Spec, hidden []string) {
	appendSetting(settings, "permissions.deny", "Read(/"+filepath.Join(configDir(spec.Env), ".credentials.json")+")")
	if spec.Root {
		// A skill may bring hooks and commands of its own, and a sub-agent may
		// ask for a worktree or a remote machine.
		settings["disableAllHooks"], settings["disableSkillShellExecution"] = true, true
		appendSetting(settings, "permissions.deny", "Agent(isolation:*)")
	}
	if !sandboxed(spec) {
		return
	}
	setSetting(settings, "sandbox.enabled", true)
	setSetting(settings, "sandbox.failIfUnavailable", true)
	setSetting(settings, "sandbox.autoAllowBashIfSandboxed", true)
	setSetting(settings, "sandbox.allowUnsandboxedCommands", spec.Root) // Each one asks.
	for _, name := range hidden {
		appendSetting(settings, "sandbox.credentials.envVars", object{"name": name, "mode": "deny"})
	}
	if spec.Network {
		appendSetting(settings, "sandbox.network.allowedDomains", "*")
		setSetting(settings, "sandbox.network.allowLocalBinding", true)
	}
}

// sandboxSettings are those in effect, in which an organization's beat confine's.
type sandboxSettings struct {
	Enabled                  bool
	AllowUnsandboxedCommands bool
	ExcludedCommands         []string
	Filesystem               struct{ Disabled bool }
}

func (s sandboxSettings) holds(spec driver.Spec) bool {
	return s.Enabled && (spec.Root || !s.AllowUnsandboxedCommands) && len(s.ExcludedCommands) == 0 && !s.Filesystem.Disabled
}

// checkSandbox refuses a machine on which every command would fail. macOS has
// its sandbox built in.
func checkSandbox(spec driver.Spec) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	bwrap, noBwrap := environ.LookPath(spec.Env, "bwrap")
	if _, noSocat := environ.LookPath(spec.Env, "socat"); noBwrap != nil || noSocat != nil {
		return driver.Errorf(driver.CodeUnsupportedCapability, "Claude Code's sandbox for %s needs bwrap and socat on PATH; install the packages bubblewrap and socat, or %s",
			spec.Permission, withoutShell)
	}
	probe, err := spec.Launch([]string{bwrap, "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", bwrap, "--version"})
	if err != nil {
		return err
	}
	defer func() { _ = probe.Close() }() // Reading has said how it ended.
	if _, err := io.Copy(io.Discard, probe); err != nil {
		return driver.Errorf(driver.CodeUnsupportedCapability, "bubblewrap cannot make the sandbox for %s here (%v); allow it to create user namespaces, or %s",
			spec.Permission, err, withoutShell)
	}
	return nil
}

// A question is Claude Code's request to use a tool.
type question struct {
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input"`
	CallID string          `json:"toolUseID"`
	Reason string          `json:"decisionReason"`
	// These two tell of an ask rule in the user's settings.
	ReasonType string          `json:"decisionReasonType"`
	AskRule    json.RawMessage `json:"matchedAskRule"`
}

// withinPermission reports whether the child's level already covers the call.
// Claude Code asks about more than that, such as any command it cannot parse.
func (q question) withinPermission(spec driver.Spec) bool {
	switch {
	case q.ReasonType == "rule" || q.AskRule != nil:
		return false
	// Below full access, the only MCP servers are those of the Spec.
	case spec.Permission == driver.FullAccess, strings.HasPrefix(q.Tool, "mcp__"):
		return true
	}
	switch builtinTools[q.Tool] {
	case driver.GroupRead, driver.GroupWeb:
		return true
	case driver.GroupShell:
		return sandboxed(spec) && (!spec.Root || !q.leavesSandbox())
	default:
		return false
	}
}

func (q question) leavesSandbox() bool {
	var input struct{ DangerouslyDisableSandbox bool }
	return json.Unmarshal(q.Input, &input) != nil || input.DangerouslyDisableSandbox
}

// answer returns the SDK's PermissionResult.
func (q question) answer(ctx context.Context, spec driver.Spec) object {
	action := describeCall(q.Tool, q.Input, spec.Workspace).Title
	if q.withinPermission(spec) || spec.Approve(ctx, driver.Approval{CallID: q.CallID, Tool: q.Tool, Action: action, Reason: q.Reason}) {
		return object{"behavior": "allow"}
	}
	if spec.Root {
		return denial("Denied: this was not approved. Do not try another way; ask the user how to go on.")
	}
	return denial("Denied: this goes beyond your permission (" + string(spec.Permission) + "). Do not try another way; report it.")
}

func denial(message string) object { return object{"behavior": "deny", "message": message} }
