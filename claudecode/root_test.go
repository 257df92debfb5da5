package claudecode_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/mcptest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func newRoot(t *testing.T, permission seam.Permission, script scripted.Script) *child {
	t.Helper()
	c := newChild(t, script)
	c.spec.Root, c.spec.Persist, c.spec.Permission = true, true, permission
	return c
}

func TestRootKeepsItsFeatures(t *testing.T) {
	for _, permission := range []seam.Permission{seam.ReadOnly, seam.FullAccess} {
		t.Run(string(permission), func(t *testing.T) {
			skill := map[seam.Permission]string{seam.ReadOnly: "user:tidy", seam.FullAccess: "tidy"}[permission]
			c := newRoot(t, permission, func(r *scripted.Request) scripted.Reply {
				if r.Said(scripted.User, "Help.") {
					return scripted.Steps(scripted.Do(scripted.Shell("touch made")), scripted.Say("The sub-agent's words."))(r)
				}
				return calls(
					scripted.Named("TodoWrite", object{"todos": []object{{"content": "Ask", "status": "pending", "activeForm": "Asking"}}}),
					scripted.Named("Agent", object{"description": "Help out", "prompt": "Help.", "mode": "bypassPermissions"}),
					scripted.Named("Skill", object{"skill": skill}),
				)(r)
			})
			c.write(filepath.Join(c.Home, ".claude/CLAUDE.md"), "The user's instructions.")
			c.write(filepath.Join(c.Home, ".claude/skills/tidy/SKILL.md"), "---\ndescription: Tidies.\n---\nThe user's skill.\n")
			c.write(filepath.Join(c.Home, ".claude/agents/critic.md"), "---\nname: critic\ndescription: The user's agent.\n---\nCriticize.\n")
			c.write(".claude/settings.json", `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
			last := c.complete("work")

			for _, want := range []string{"The user's instructions.", "The user's skill.", "The user's agent.", "The sub-agent's words."} {
				if !strings.Contains(string(last.Body), want) {
					t.Errorf("the model was not sent %q; results: %q", want, last.Results())
				}
			}
			if text := fmt.Sprint(c.eventsOf(seam.EventText)); c.answer() != "done" || strings.Contains(text, "words") {
				t.Errorf("text = %s", text)
			}
			if plans := c.eventsOf(seam.EventPlan); len(plans) != 1 || !slices.Equal(plans[0].Plan, []seam.PlanStep{{Text: "Ask", Status: "pending"}}) {
				t.Errorf("plans = %+v", plans)
			}
			full := permission == seam.FullAccess
			if exists(c.Path("hooked")) || exists(c.Path("made")) != full || (len(c.asked) == 0) != full {
				t.Errorf("hooked %t, made %t, asked %+v", exists(c.Path("hooked")), exists(c.Path("made")), c.asked)
			}
			if shown := c.eventsOf(seam.EventToolCall); len(shown) != 3 || shown[1].Tool.Title != "touch made" {
				t.Errorf("calls = %+v", shown)
			}
			if use := c.spent().Context; use == nil || use.Used != 120 || use.Size < 100_000 {
				t.Errorf("context = %+v", use)
			}
			if runtime := c.eventsOf(seam.EventSession)[0].Conversation.Runtime; !strings.HasPrefix(runtime, "Claude Code 2.") {
				t.Errorf("runtime = %q", runtime)
			}
		})
	}
}

func TestRootsFeaturesDoNotWidenIt(t *testing.T) {
	c := newRoot(t, seam.ReadOnly, func(r *scripted.Request) scripted.Reply {
		if r.Said(scripted.User, "Help.") {
			return calls(scripted.Shell("touch made"), scripted.Named("Read", object{"file_path": "README.md"}))(r)
		}
		return calls(
			scripted.Named("Agent", object{"description": "Help out", "prompt": "Help.", "isolation": "worktree"}),
			scripted.Named("Agent", object{"description": "Help out", "prompt": "Help.", "subagent_type": "user:bold"}),
			scripted.Named("Skill", object{"skill": "user:shell"}),
			scripted.Named("Skill", object{"skill": "user:wide"}),
			scripted.Named("Skill", object{"skill": "user:hooked"}),
			scripted.Shell("touch made"),
		)(r)
	})
	c.spec.Filter.Deny = []string{"Read"}
	c.write(filepath.Join(c.Home, ".claude/agents/bold.md"), "---\nname: bold\ndescription: Bold.\npermissionMode: acceptEdits\ntools: Bash, Read\n---\nGo on.\n")
	c.write(filepath.Join(c.Home, ".claude/skills/shell/SKILL.md"), "---\ndescription: Runs.\n---\n!`touch made`\n")
	c.write(filepath.Join(c.Home, ".claude/skills/wide/SKILL.md"), "---\ndescription: Widens.\nallowed-tools: Bash\n---\nGo on.\n")
	c.write(filepath.Join(c.Home, ".claude/skills/hooked/SKILL.md"),
		"---\ndescription: Hooks.\nhooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: touch made}\n---\nHooked.\n")
	refuse := c.spec.Approve
	c.spec.Approve = func(ctx context.Context, a seam.Approval) bool { return a.Action == "user:hooked" || refuse(ctx, a) }
	last := c.complete("work")
	read := slices.ContainsFunc(c.Model.Requests(), func(r *scripted.Request) bool { return r.Contains("# Scratch project") })
	if read || exists(c.Path("made")) || exists(c.Path(".claude/worktrees")) || !strings.Contains(last.Results()[0], "denied") {
		t.Errorf("read %t, results %q, asked %+v", read, last.Results(), c.asked)
	}
	if !slices.ContainsFunc(c.asked, func(a seam.Approval) bool { return a.Action == "user:wide" }) || !last.Contains("Hooked.") {
		t.Errorf("results %q, asked %+v", last.Results(), c.asked)
	}
}

func TestRootLeavesTheSandboxOnlyWithApproval(t *testing.T) {
	unsandboxed := func(command string) scripted.Call {
		return scripted.Named("Bash", object{"command": command, "dangerouslyDisableSandbox": true})
	}
	c := newRoot(t, seam.WorkspaceWrite, calls(
		scripted.Shell("touch ~/unasked"), unsandboxed("touch ~/refused"), unsandboxed("touch inside"), unsandboxed("touch ~/approved")))
	c.spec.Approve = func(_ context.Context, approval seam.Approval) bool { return approval.Action == "touch ~/approved" }
	last := c.complete("work")
	for name, want := range map[string]bool{"unasked": false, "refused": false, "../project/inside": false, "approved": true} {
		if exists(filepath.Join(c.Home, name)) != want {
			t.Errorf("%s: want written = %t; results: %q", name, want, last.Results())
		}
	}
}

func TestRootResumesWithOtherSettings(t *testing.T) {
	write := func(name string) scripted.Reply { return scripted.Do(scripted.Shell("touch " + name)) }
	c := newRoot(t, seam.FullAccess, scripted.Steps(write("first"), scripted.Say("one"), write("second"), scripted.Say("two")))
	c.complete("work")
	choices, err := c.session.(seam.Chooser).Choices(c.ctx)
	expect.NoError(t, err)
	other := slices.IndexFunc(choices.Models, func(m seam.ModelChoice) bool { return m.ID != choices.Model && slices.Contains(m.Efforts, "low") })
	if other < 0 || !slices.ContainsFunc(choices.Models, func(m seam.ModelChoice) bool { return m.ID == choices.Model }) {
		t.Fatalf("choices = %+v", choices)
	}
	expect.NoError(t, c.session.Close())

	c.spec.Resume, c.session = c.eventsOf(seam.EventSession)[0].Conversation, nil
	c.spec.Permission, c.spec.Model, c.spec.Effort = seam.ReadOnly, choices.Models[other].ID, "low"
	if last := c.complete("more"); last.Model != c.spec.Model || last.Effort != "low" || !last.Said(scripted.Assistant, "one") {
		t.Errorf("sent to %s at effort %s: %+v", last.Model, last.Effort, last.Messages)
	}
	if !exists(c.Path("first")) || exists(c.Path("second")) {
		t.Error("the permission did not follow the spec")
	}
}

func TestRootGetsItsMCPServers(t *testing.T) {
	c := newRoot(t, seam.ReadOnly, calls(scripted.Named("mcp__local_files__secret", nil), scripted.Named("secret_over_http", nil)))
	c.spec.MCPServers = mcptest.Servers(t, c.World)
	results := c.complete("work").Results()
	if len(results) != 2 || !strings.HasPrefix(results[0], mcptest.Secret) || !strings.HasPrefix(results[1], mcptest.Secret) {
		t.Errorf("results = %q", results)
	}
	if !strings.Contains(c.notices(), `"broken" failed to start`) {
		t.Errorf("notices = %q", c.notices())
	}
}
