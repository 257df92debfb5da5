package claudecode

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/scope"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const withoutShell = "deny the tool group shell to work without running commands"

// permissionMode never gives bypassPermissions, which refuses to run as root.
// Full access is granted one request at a time instead.
func permissionMode(spec driver.Spec) string {
	if spec.Permission.Within(driver.ReadOnly) {
		return "default"
	}
	return "acceptEdits"
}

// sandboxed holds for read-only too. A command that only reads, such as git diff,
// can still run the programs that a repository names.
func sandboxed(spec driver.Spec) bool {
	return spec.Permission != driver.FullAccess && spec.Filter.Allows(shellTool)
}

// confine adds the limits of a bounded child to settings.
func confine(settings object, spec driver.Spec, hidden []string) {
	appendSetting(settings, "permissions.deny", "Read(/"+filepath.Join(rules.ClaudeHome(spec.Env), ".credentials.json")+")")
	if spec.Root {
		// A skill may bring hooks and commands of its own, and a sub-agent may
		// ask for a worktree or a remote machine.
		settings["disableAllHooks"], settings["disableSkillShellExecution"] = true, true
		appendSetting(settings, "permissions.deny", "Agent(isolation:*)")
	}
	allowWrites(settings, spec)
	if !sandboxed(spec) {
		return
	}
	setSetting(settings, "sandbox.enabled", true)
	setSetting(settings, "sandbox.failIfUnavailable", true)
	setSetting(settings, "sandbox.autoAllowBashIfSandboxed", spec.Permission == driver.WorkspaceWrite)
	setSetting(settings, "sandbox.allowUnsandboxedCommands", mayAskToLeave(spec))
	for _, name := range hidden {
		appendSetting(settings, "sandbox.credentials.envVars", object{"name": name, "mode": "deny"})
	}
	if spec.Network && spec.Permission == driver.WorkspaceWrite {
		appendSetting(settings, "sandbox.network.allowedDomains", "*")
		setSetting(settings, "sandbox.network.allowLocalBinding", true)
	}
}

// mayAskToLeave reports whether an approved command can run outside the sandbox.
func mayAskToLeave(spec driver.Spec) bool {
	return spec.Root || spec.Permission != driver.WorkspaceWrite
}

// prepareSandbox fits the plan to this machine's sandbox, or refuses the machine.
func (p *plan) prepareSandbox(ctx context.Context, spec driver.Spec, cache string) error {
	switch err := checkSandbox(spec, cache); {
	case spec.Permission == driver.WorkspaceWrite:
		return err
	case err != nil:
		p.askBeforeCommands(err)
	default:
		p.denyWrites(ctx, spec)
	}
	return nil
}

// denyWrites takes back what the sandbox grants by itself: the workspace and, in a
// linked worktree, the repository that it belongs to.
func (p *plan) denyWrites(ctx context.Context, spec driver.Spec) {
	const setting = "sandbox.filesystem.denyWrite"
	appendSetting(p.Options.Settings, setting, spec.Workspace)
	repository, err := git.In(spec.Workspace, spec.Env).Line(ctx, "rev-parse", "--git-common-dir")
	// With an error there is no repository, and a linked worktree's is named in full.
	if err == nil && filepath.IsAbs(repository) {
		appendSetting(p.Options.Settings, setting, repository)
	}
}

// askBeforeCommands lets a read-only child work on a machine that has no sandbox.
func (p *plan) askBeforeCommands(cause error) {
	delete(p.Options.Settings, "sandbox")
	appendSetting(p.Options.Settings, "permissions.ask", shellTool)
	p.commandsAsk = true
	reason := cause.Error()
	if refusal, ok := errors.AsType[*driver.Error](cause); ok {
		reason = refusal.Message
	}
	p.notices = append(p.notices, "Every command needs approval: "+reason)
}

// sandboxSettings are those in effect, in which an organization's beat confine's.
type sandboxSettings struct {
	Enabled                  bool
	AllowUnsandboxedCommands bool
	ExcludedCommands         []string
	Filesystem               struct{ Disabled bool }
}

func (s sandboxSettings) holds(spec driver.Spec) bool {
	return s.Enabled && (mayAskToLeave(spec) || !s.AllowUnsandboxedCommands) && len(s.ExcludedCommands) == 0 && !s.Filesystem.Disabled
}

// checkSandbox refuses a machine on which every command would fail. macOS has
// its sandbox built in.
func checkSandbox(spec driver.Spec, cache string) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	bwrap, noBwrap := environ.LookPath(spec.Env, "bwrap")
	if _, noSocat := environ.LookPath(spec.Env, "socat"); noBwrap != nil || noSocat != nil {
		return driver.Errorf(driver.CodeUnsupportedCapability, "Claude Code's sandbox for %s needs bwrap and socat on PATH; install the packages bubblewrap and socat, or %s",
			spec.Permission, withoutShell)
	}
	proof := sandbox.ProofOf(cache, bwrap, spec.Env)
	if proof.Holds() {
		return nil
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
	proof.Keep()
	return nil
}

// A question is Claude Code's request to use a tool.
type question struct {
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input"`
	CallID string          `json:"toolUseID"`
	Reason string          `json:"decisionReason"`
	// Dir is where the shell stands, if a hook has said so.
	Dir string `json:"cwd"`
	// These two tell of an ask rule in the settings.
	ReasonType string          `json:"decisionReasonType"`
	AskRule    json.RawMessage `json:"matchedAskRule"`

	// fenced is set if the settings keep the child to its working directories.
	fenced bool
}

// withinPermission reports whether the child's level already covers the call.
// Claude Code asks about more than that, such as any command it cannot parse.
func (q question) withinPermission(spec driver.Spec) bool {
	switch {
	case q.ReasonType == "rule" || q.AskRule != nil:
		return false
	// That is how Claude Code asks about a command that crosses the fence, which no sandbox holds here.
	case q.fenced && q.ReasonType == "safetyCheck" && spec.Permission == driver.FullAccess:
		return false
	// Below full access, the only MCP servers are those of the Spec.
	case spec.Permission == driver.FullAccess, strings.HasPrefix(q.Tool, "mcp__"):
		return true
	}
	switch builtinTools[q.Tool] {
	case driver.GroupRead, driver.GroupWeb:
		return true
	case driver.GroupShell:
		return spec.Permission == driver.WorkspaceWrite && sandboxed(spec) && (!spec.Root || !q.leavesSandbox())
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
	call := describeCall(q.Tool, q.Input, spec.Workspace)
	if q.withinPermission(spec) || spec.Approve(ctx, driver.Approval{CallID: q.CallID, Tool: q.Tool, Action: call.Title, Reason: q.Reason, Diff: previewOf(call), Scope: q.scope()}) {
		return q.allowance(spec)
	}
	if spec.Root {
		return denial("Denied: this was not approved. Do not try another way; ask the user how to go on.")
	}
	return denial("Denied: this goes beyond your permission (" + string(spec.Permission) + "). Do not try another way; report it.")
}

func (q question) scope() string {
	var fields map[string]any // A map matches keys exactly, as Claude Code does.
	_ = json.Unmarshal(q.Input, &fields)
	command, _ := fields["command"].(string)
	switch file, _ := fields["file_path"].(string); {
	case q.Tool == shellTool && q.Dir != "":
		return scope.Command(command, q.Dir, strconv.FormatBool(q.leavesSandbox()))
	case (q.Tool == "Write" || q.Tool == "Edit") && filepath.IsAbs(file):
		return scope.Edits(file)
	}
	return ""
}

// allowance takes an approved command out of the read-only sandbox, where it could do nothing.
func (q question) allowance(spec driver.Spec) object {
	var input object
	if q.Tool != shellTool || !spec.Permission.Within(driver.ReadOnly) || json.Unmarshal(q.Input, &input) != nil || input == nil {
		return object{"behavior": "allow"}
	}
	input["dangerouslyDisableSandbox"] = true
	return object{"behavior": "allow", "updatedInput": input}
}

func denial(message string) object { return object{"behavior": "deny", "message": message} }
