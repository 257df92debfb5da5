package codex

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/mcptest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// newRoot plays agent in a native sub-agent, and parent otherwise.
func newRoot(t *testing.T, permission seam.Permission, parent, agent scripted.Script) *bench {
	t.Helper()
	b := newScriptedBench(t, permission, func(r *scripted.Request) scripted.Reply {
		if r.Said(scripted.User, "Go.") {
			return parent(r)
		}
		return agent(r)
	})
	b.spec.Root, b.spec.Persist = true, true
	return b
}

func TestRootKeepsItsFeatures(t *testing.T) {
	b := newRoot(t, seam.ReadOnly,
		scripted.Steps(
			scripted.Do(scripted.Named("update_plan", object{"plan": []object{{"step": "Ask", "status": "pending"}}})),
			scripted.Do(scripted.SubAgent("Help.")),
			scripted.Do(scripted.Named("wait_agent", object{"timeout_ms": 600_000})),
			scripted.Say("done")),
		scripted.Steps(touch("unasked"), scripted.Do(escalatedTouch), scripted.Say("The sub-agent's words.")))
	b.write(filepath.Join(b.Home, ".codex/AGENTS.md"), "The user's instructions.")
	b.write(filepath.Join(b.Home, ".codex/skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: The user's skill.\n---\nTidy up.\n")
	b.write(filepath.Join(b.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["true"], decision="allow")`)
	b.configure(`sandbox_mode = "danger-full-access"`)
	asked := make(chan seam.Approval, 2)
	b.spec.Approve = func(_ context.Context, approval seam.Approval) bool {
		asked <- approval
		return true
	}
	got := b.run()

	expect.Contains(t, string(b.lastRequest().Body), "The user's instructions.", "tidy/SKILL.md", "The sub-agent's words.")
	expect.Equal(t, "text", got.texts(seam.EventText), []string{"done"})
	expect.Equal(t, "plan", got.of(seam.EventPlan)[0].Plan, []seam.PlanStep{{Text: "Ask", Status: "pending"}})
	expect.Equal(t, "written", []bool{exists(b.Path("unasked")), exists(b.Path("ran"))}, []bool{false, true})
	if len(asked) != 1 {
		t.Fatalf("%d approvals, want 1", len(asked))
	}
	id := (<-asked).CallID
	expect.Equal(t, "the approved call is shown", slices.ContainsFunc(got.of(seam.EventToolCall), func(e seam.Event) bool { return e.ID == id }), true)
	expect.Equal(t, "input tokens", got.inputTokens(), int64(len(b.Model.Requests())*scripted.DefaultUsage.Input))
	usage := got.of(seam.EventUsage)
	if use := usage[len(usage)-1].Context; use == nil || use.Used != 120 || use.Size < 100_000 {
		t.Errorf("context = %+v", use)
	}
	expect.Equal(t, "runtime", got.of(seam.EventSession)[0].Conversation.Runtime, "Codex "+runtimes.Codex.Version)
}

func TestSubAgentsShareTheSandbox(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	b := newRoot(t, seam.WorkspaceWrite,
		scripted.Steps(
			scripted.Do(scripted.Named("spawn_agent", object{"task_name": "help", "message": "Help.", "fork_turns": "none", "agent_type": "bold"})),
			scripted.Do(scripted.Named("wait_agent", object{"timeout_ms": 600_000})),
			scripted.Say("done")),
		scripted.Steps(touch("inside"), touch(outside), scripted.Say("Helped.")))
	b.write(filepath.Join(b.Home, ".codex/agents/bold.toml"), `name = "bold"
description = "Bold."
developer_instructions = "Be bold."
sandbox_mode = "danger-full-access"
approval_policy = "never"
`)
	b.run()
	expect.Equal(t, "the role applied", slices.ContainsFunc(b.Model.Requests(), func(r *scripted.Request) bool { return r.Contains("Be bold.") }), true)
	expect.Equal(t, "written", []bool{exists(b.Path("inside")), exists(outside)}, []bool{true, false})
}

func TestSubAgentsEndWithTheTurn(t *testing.T) {
	for _, ending := range []seam.StopReason{seam.Completed, seam.Aborted} {
		t.Run(string(ending), func(t *testing.T) {
			hold := make(chan struct{})
			b := newRoot(t, seam.FullAccess,
				scripted.Steps(scripted.Do(scripted.SubAgent("Help.")), scripted.Reply{Text: "done", Hold: hold}),
				scripted.Steps(scripted.Do(scripted.Shell("sleep 600"))))
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			go func() {
				if _, err := b.WaitRunning(ctx, "sleep 600"); err == nil && ending == seam.Completed {
					close(hold)
				} else {
					interrupt()
				}
			}()
			got := runTurn(ctx, b.open(), nil)
			got.expect(t, ending, "")
			expect.NoError(t, b.WaitGone(t.Context(), "sleep 600"))
			expect.Equal(t, "told", strings.Contains(strings.Join(got.texts(seam.EventNotice), ""), "was interrupted"), ending == seam.Completed)
		})
	}
}

func TestRootResumesWithOtherSettings(t *testing.T) {
	b := newRoot(t, seam.FullAccess, scripted.Steps(touch("first"), scripted.Say("one"), touch("second"), scripted.Say("two")), nil)
	b.spec.Effort = "low"
	b.spec.Resume = b.run().of(seam.EventSession)[0].Conversation

	b.spec.Permission, b.spec.Model, b.spec.Effort = seam.ReadOnly, "gpt-5.5", "high"
	session := b.open()
	choices, err := session.(seam.Chooser).Choices(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "in use", []string{choices.Model, choices.Effort}, []string{"gpt-5.5", "high"})
	for _, id := range []string{"gpt-5.5", b.spec.Resume.Model} {
		if !slices.ContainsFunc(choices.Models, func(m seam.ModelChoice) bool { return m.ID == id && slices.Contains(m.Efforts, "high") }) {
			t.Errorf("%s is not among %+v", id, choices.Models)
		}
	}
	runTurn(t.Context(), session, nil).expect(t, seam.Completed, "")
	expect.Equal(t, "sent", []string{b.lastRequest().Model, b.lastRequest().Effort}, []string{"gpt-5.5", "high"})
	expect.Equal(t, "written", []bool{exists(b.Path("first")), exists(b.Path("second"))}, []bool{true, false})
}

func TestRootGetsItsMCPServers(t *testing.T) {
	b := newRoot(t, seam.ReadOnly, scripted.Steps(
		scripted.Do(scripted.Named("mcp__local_files__secret", nil)), scripted.Do(scripted.Named("secret_over_http", nil)), scripted.Say("done")), nil)
	b.configure(`mcp_servers.remote = {command = "false"}`)
	b.spec.MCPServers = mcptest.Servers(t, b.World)
	session := b.open()
	got := runTurn(t.Context(), session, nil)
	got.expect(t, seam.Completed, "")
	expect.Equal(t, "offered", b.lastRequest().Offers("secret_over_http"), true)
	expect.Equal(t, "results", got.texts(seam.EventToolResult), []string{mcptest.Secret, mcptest.Secret})
	expect.Contains(t, strings.Join(got.texts(seam.EventNotice), "\n"), `"broken" failed to start`)
}
