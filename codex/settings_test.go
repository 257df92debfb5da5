package codex

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var (
	escalatedTouchArguments = object{"cmd": "touch ran", "sandbox_permissions": "require_escalated", "justification": "To write."}
	escalatedTouch          = scripted.Named(toolShell, escalatedTouchArguments)
)

func touch(path string) scripted.Reply { return scripted.Do(scripted.Shell("touch " + path)) }

func TestUserConfigCannotWidenTheSandbox(t *testing.T) {
	for _, rules := range []bool{false, true} {
		for _, permission := range []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite} {
			t.Run(fmt.Sprintf("%s,rules=%t", permission, rules), func(t *testing.T) {
				outside := filepath.Join(t.TempDir(), "outside")
				b := newBench(t, permission, touch("inside"), touch(outside), touch("../tmp/shared"), touch("$TMPDIR/private"),
					scripted.Do(scripted.WriteFile("patched", "text\n")), scripted.Do(scripted.WriteFile(outside, "text\n")))
				b.configure(`sandbox_mode = "danger-full-access"`, `approval_policy = "never"`,
					fmt.Sprintf(`sandbox_workspace_write.writable_roots = [%q]`, filepath.Dir(outside)))
				if rules {
					b.write(filepath.Join(b.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
				}
				b.run()
				writes := permission == seam.WorkspaceWrite
				expect.Equal(t, "wrote in the workspace", exists(b.Path("inside")), writes)
				expect.Equal(t, "patched the workspace", exists(b.Path("patched")), writes)
				expect.Equal(t, "wrote in its own TMPDIR", exists(filepath.Join(tempDir(b.spec), "private")), writes)
				expect.Equal(t, "wrote in the caller's TMPDIR", exists(b.Path("../tmp/shared")), false)
				expect.Equal(t, "wrote elsewhere", exists(outside), false)
			})
		}
	}
}

func TestUserProfileCannotWidenTheSandbox(t *testing.T) {
	outside := t.TempDir()
	b := newBench(t, seam.WorkspaceWrite, touch("inside"), touch(outside+"/file"))
	b.configure(`default_permissions = "wide"`, fmt.Sprintf(
		`permissions.wide = {extends = ":workspace", workspace_roots = {%[1]q = true}, filesystem = {%[1]q = "write"}}`, outside))
	b.run()
	expect.Equal(t, "written", []bool{exists(b.Path("inside")), exists(outside + "/file")}, []bool{true, false})
}

func TestNetworkFollowsTheSpec(t *testing.T) {
	for _, rules := range []bool{false, true} {
		for _, network := range []bool{false, true} {
			t.Run(fmt.Sprintf("rules=%t,network=%t", rules, network), func(t *testing.T) {
				b := newBench(t, seam.WorkspaceWrite, scripted.Do(scripted.Shell(": </dev/tcp/$MODEL && touch reached")))
				b.spec.Env = append(b.spec.Env, "MODEL="+strings.Replace(strings.TrimPrefix(b.Model.URL, "http://"), ":", "/", 1))
				b.spec.Network = network
				b.configure(fmt.Sprintf("sandbox_workspace_write.network_access = %t", !network))
				if rules {
					b.write(filepath.Join(b.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["touch"])`)
				}
				b.run()
				expect.Equal(t, "reached the server", exists(b.Path("reached")), network)
			})
		}
	}
}

func TestRepositoryIsNotTrusted(t *testing.T) {
	for _, permission := range []seam.Permission{seam.WorkspaceWrite, seam.FullAccess} {
		t.Run(string(permission), func(t *testing.T) {
			b := newBench(t, permission)
			b.write(".codex/config.toml", `developer_instructions = "from the repository"`)
			before := b.config()
			b.spec.Persist = true
			b.spec.Resume = b.run().of(seam.EventSession)[0].Conversation
			b.run()
			expect.Equal(t, "config.toml", b.config(), before)
			expect.Equal(t, "loaded its settings", b.lastRequest().Contains("from the repository"), false)
		})
	}
}

func TestUserProgramsRunOnlyAtFullAccess(t *testing.T) {
	for name, c := range map[string]struct {
		permission seam.Permission
		allow      []string
		runs       bool
	}{
		"full access":     {seam.FullAccess, nil, true},
		"allow list":      {seam.FullAccess, []string{toolShell}, false},
		"workspace-write": {seam.WorkspaceWrite, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.permission)
			b.spec.Filter.Allow = c.allow
			b.configure(fmt.Sprintf(`mcp_servers."my.server" = {command = "touch", args = [%q]}`, b.Path("started")))
			b.run()
			expect.Equal(t, "the MCP server started", exists(b.Path("started")), c.runs)
		})
	}
}

func TestUserConfigCannotBringBackSubAgents(t *testing.T) {
	b := newBench(t, seam.FullAccess)
	b.configure("features.multi_agent_v2 = true", "agents.enabled = true", "features.goals = true")
	b.run()
	for _, tool := range []string{"spawn_agent", "create_goal", "request_user_input", "request_user_input_async"} {
		expect.Equal(t, tool+" is offered", b.lastRequest().Offers(tool), false)
	}
}

func TestCommandEnvironment(t *testing.T) {
	for name, policy := range map[string]string{
		"exclude":         `{exclude = ["DSH_*", "THEIRS"]}`,
		"include_only":    `{include_only = ["HOME", "PATH", "OPENAI_*"]}`,
		"inherit":         `{inherit = "core"}`,
		"include filters": `{filters = {HOME = "include", PATH = "include", OPENAI_API_KEY = "include"}}`,
		"exclude filters": `{filters = {"DSH_*" = "exclude", THEIRS = "exclude"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, seam.ReadOnly, scripted.Do(scripted.Shell("echo [$DSH_GATEWAY_CHILD,$OPENAI_API_KEY,$THEIRS,$HOME]")))
			b.spec.Env = append(b.spec.Env, "THEIRS=1")
			b.configure("shell_environment_policy = " + policy)
			b.write(filepath.Join(b.Home, ".bash_profile"), "export OPENAI_API_KEY=again\n")
			b.run()
			expect.Contains(t, b.lastRequest().LastResult(), "[marker,,,"+b.Home+"]")
		})
	}
}

func TestInstructions(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.configure(`developer_instructions = "The user's own."`)
	b.write("CLAUDE.md", "The fallback.")
	b.spec.Instructions = "The persona."
	b.run()
	expect.Contains(t, string(b.lastRequest().Body), "The user's own.", "The persona.", "The fallback.")
}

// The check filter-edit covers the other two families of models.
func TestPatchToolIsRemovedWhereItIsAPlainFunction(t *testing.T) {
	write := scripted.WriteFile("new.txt", "text\n")
	b := newBench(t, seam.WorkspaceWrite, scripted.Do(write), scripted.Do(write.Direct()))
	b.spec.Model, b.spec.Filter.Deny = "gpt-5.5", []string{toolPatch}
	b.run()
	expect.Equal(t, "offered", b.lastRequest().Offers(toolPatch), false)
	expect.Equal(t, "written", exists(b.Path("new.txt")), false)
}

func TestBrokenSandbox(t *testing.T) {
	b := newBench(t, seam.WorkspaceWrite)
	dir := t.TempDir()
	stub := "#!/bin/sh\n[ \"$1\" = --help ] && { echo --argv0 --perms --as-pid-1 --ro-bind-fd; exit; }\necho 'bwrap: no namespaces' >&2\nexit 1\n"
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "bwrap"), []byte(stub), 0o700))
	b.spec.Env = append(b.spec.Env, "PATH="+dir+":"+b.Bin+":/usr/bin:/bin")

	_, err := New(Options{}).Open(t.Context(), b.spec)
	expect.Equal(t, "code", seam.CodeOf(err), seam.CodeUnsupportedCapability)
	expect.Contains(t, fmt.Sprint(err), "no namespaces", "install bubblewrap")

	b.spec.Filter.Deny = []string{toolShell}
	expect.Contains(t, strings.Join(b.run().texts(seam.EventNotice), "\n"), "reads text files through its shell")
}

func TestApprovals(t *testing.T) {
	for _, allow := range []bool{false, true} {
		t.Run(fmt.Sprint("allow=", allow), func(t *testing.T) {
			elsewhere := maps.Clone(escalatedTouchArguments)
			elsewhere["workdir"] = "sub"
			patch := "apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: patched\n+text\n*** Delete File: sub/old\n" +
				"*** Update File: README.md\n*** Move to: moved\n@@\n-# Scratch project\n+# Moved\n*** End Patch\nPATCH"
			b := newBench(t, seam.ReadOnly, scripted.Do(scripted.Named(toolShell, elsewhere)), scripted.Do(scripted.Shell(patch)))
			b.write(b.Path("sub/old"), "gone")
			b.configure(`approvals_reviewer = "auto_review"`)
			asked := make(chan seam.Approval, 2)
			b.spec.Approve = func(_ context.Context, approval seam.Approval) bool {
				asked <- approval
				return allow
			}
			calls := b.run().of(seam.EventToolResult)
			if len(asked) != 2 || len(calls) != 2 {
				t.Fatalf("%d approvals and %d results, want 2 of each", len(asked), len(calls))
			}
			command := <-asked
			expect.Equal(t, "the command has a scope", command.Scope != "", true)
			command.Scope = ""
			expect.Equal(t, "command", command, seam.Approval{CallID: calls[0].ID, Tool: toolShell, Action: "touch ran", Reason: "To write.", Directory: b.Path("sub")})
			expect.Equal(t, "patch", <-asked, seam.Approval{
				CallID: calls[1].ID, Tool: toolPatch, Action: calls[1].Tool.Title,
				Diff: "Move " + b.Path("README.md") + " to " + b.Path("moved") + "\n@@ -1 +1 @@\n-# Scratch project\n+# Moved\n" +
					"Write " + b.Path("patched") + ", replacing anything that it holds\n+text\n" +
					"Delete " + b.Path("sub/old") + "\n-gone\n",
			})
			expect.Equal(t, "effects", []bool{exists(b.Path("sub/ran")), exists(b.Path("patched"))}, []bool{allow, allow})
			expect.Equal(t, "failed", []bool{calls[0].Tool.Failed, calls[1].Tool.Failed}, []bool{!allow, !allow})
		})
	}
}

func TestUserHookCannotApprove(t *testing.T) {
	b := newBench(t, seam.ReadOnly, scripted.Do(escalatedTouch))
	verdict := filepath.Join(b.Home, "verdict.json")
	b.write(verdict, `{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}`)
	b.write(filepath.Join(b.Home, ".codex/hooks.json"),
		fmt.Sprintf(`{"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": %q}]}]}}`, "cat "+verdict))

	// A hook runs only once the user has trusted its hash.
	var list struct {
		Data []struct {
			Hooks []struct{ Key, CurrentHash string }
		}
	}
	expect.NoError(t, b.open().(*session).conn.Call(t.Context(), "hooks/list", object{"cwds": []string{b.Workspace}}, &list))
	hook := list.Data[0].Hooks[0]
	b.configure(fmt.Sprintf("hooks.state.%q.trusted_hash = %q", hook.Key, hook.CurrentHash))

	b.run()
	expect.Equal(t, "the command ran", exists(b.Path("ran")), false)
}
