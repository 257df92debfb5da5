package codex

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	requirementsFile = "requirements.toml"
	managedFile      = "managed_config.toml"

	usualProfiles = "[allowed_permission_profiles]\n':read-only' = true\n':workspace' = true"
)

// administer has Codex find a file in /etc/codex, in a mount namespace of its own.
func (b *bench) administer(name, content string) (dir string) {
	b.t.Helper()
	dir = filepath.Join(b.Dir, "etc-codex")
	b.write(filepath.Join(dir, name), content)
	namespace := []string{filepath.Join(b.Bin, "bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", dir, "/etc/codex"}
	for _, needed := range []string{"/etc/passwd", "/etc/group", "/etc/ld.so.cache", "/etc/alternatives", "/etc/ssl"} {
		namespace = append(namespace, "--ro-bind-try", needed, needed)
	}
	launch := b.spec.Launch
	b.spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		return launch(slices.Concat(namespace, argv), env...)
	}
	return dir
}

func TestPolicyThatUndoesARestrictionRefusesTheStart(t *testing.T) {
	for name, c := range map[string]struct{ file, content, names string }{
		"shell":          {requirementsFile, "[features]\nshell_tool = true", "features.shell_tool"},
		"sub-agents":     {requirementsFile, "[features]\nmulti_agent_v2 = true", "features.multi_agent_v2"},
		"opt-in":         {requirementsFile, "[features]\nmemories = true", "features.memories"},
		"older name":     {requirementsFile, "[features]\ncodex_hooks = true", "features.hooks"},
		"login shell":    {requirementsFile, "allow_login_shell = true", "allow_login_shell"},
		"reviewer":       {requirementsFile, `allowed_approvals_reviewers = ["auto_review"]`, "allowed_approvals_reviewers"},
		"sandbox modes":  {requirementsFile, `allowed_sandbox_modes = ["read-only"]`, "allowed_sandbox_modes"},
		"profiles":       {requirementsFile, usualProfiles, "allowed_permission_profiles"},
		"model provider": {requirementsFile, `model_provider = "scripted-other"`, "model_provider"},
		"MCP server":     {managedFile, "[mcp_servers.'my.server']\ncommand = 'touch'\nargs = ['started']\nenabled = true", "mcp_servers.my.server.enabled"},
		"feature table":  {managedFile, "[features.multi_agent_v2]\nenabled = true", "features.multi_agent_v2"},
		"environment":    {managedFile, "shell_environment_policy.exclude = ['THEIRS']", "shell_environment_policy.exclude"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, seam.WorkspaceWrite)
			b.spec.Filter.Deny, b.spec.Network, b.spec.ModelProvider = []string{toolShell}, true, scratch.CodexProvider
			b.administer(c.file, c.content)
			session, err := New(Options{}).Open(t.Context(), b.spec)
			if err == nil {
				expect.NoError(t, session.Close())
			}
			expect.Contains(t, fmt.Sprint(err), c.file, c.names, "administrator")
			expect.Equal(t, "code", seam.CodeOf(err), seam.CodeUnsupportedCapability)
			expect.Equal(t, "the MCP server started", exists(b.Path("started")), false)
		})
	}
}

func TestPolicyThatAgreesIsNoObstacle(t *testing.T) {
	for name, c := range map[string]struct {
		permission    seam.Permission
		file, content string
	}{
		"features":          {seam.WorkspaceWrite, requirementsFile, "allow_login_shell = false\n[features]\nshell_tool = true\ncodex_hooks = false"},
		"profiles, reading": {seam.ReadOnly, requirementsFile, usualProfiles},
		"profiles, writing": {seam.WorkspaceWrite, requirementsFile, usualProfiles},
		"MCP server":        {seam.WorkspaceWrite, managedFile, "[mcp_servers.theirs]\ncommand = 'touch'\nargs = ['started']"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.content != usualProfiles {
				tier.All(t)
			}
			b := newBench(t, c.permission, scripted.Do(scripted.Shell("touch inside ../tmp/shared; echo ran-$((1+1))")))
			b.administer(c.file, c.content)
			before := b.config()
			b.spec.Persist = true
			b.spec.Resume = b.run().of(seam.EventSession)[0].Conversation
			b.run()
			expect.Equal(t, "config.toml", b.config(), before)
			expect.Contains(t, b.Model.Requests()[1].LastResult(), "ran-2")
			written := []bool{exists(b.Path("inside")), exists(b.Path("../tmp/shared")), exists(b.Path("started"))}
			expect.Equal(t, "written", written, []bool{c.permission == seam.WorkspaceWrite, false, false})
		})
	}
}

func TestPolicyCanBarAPIKeys(t *testing.T) {
	b := newBench(t, seam.FullAccess)
	b.useOpenAI()
	b.administer(requirementsFile, `allowed_login_methods = ["chatgpt"]`)
	got := runTurn(t.Context(), b.open(), nil)
	got.expect(t, seam.Errored, seam.FailureAuth)
	expect.Contains(t, got.Diagnostic, "allowed_login_methods")
}
