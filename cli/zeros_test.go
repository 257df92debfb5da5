package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAnOptionGivenItsZeroValueWinsOverTheRow(t *testing.T) {
	zeros := []string{"--tool=full", "--worktree=false", "--network=false", "--auto-review=false", "--no-instructions=false", "--timeout=0",
		"--budget-tokens=0", "--max-output-tokens=0", "--persona=", "--fallback=", "--model=", "--model-provider=", "--effort="}
	t.Parallel()
	for name, delegate := range map[string]func(*world){
		"run":   func(w *world) { w.run(append([]string{"run", "Talk."}, zeros...)...) },
		"start": func(w *world) { w.run("wait", w.start(append([]string{"Talk."}, zeros...)...)) },
		"compare": func(w *world) {
			w.run(append([]string{"compare", "-p", "spawn,spawn", "--permission=read-only", "Talk."}, zeros...)...)
		},
		"mcp": func(w *world) {
			transport := &mcp.CommandTransport{Command: w.Command(w.ctx, "dsh-gateway", append([]string{"mcp"}, zeros...)...)}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(w.ctx, transport, nil)
			w.must(err)
			d := door{ClientSession: session, w: w}
			w.contains(d.call("subagent", map[string]any{"description": "A task", "prompt": "Talk.", "cwd": w.Workspace}), "At your service.")
			w.must(session.Close())
		},
		"acp": func(w *world) {
			c := w.acpClient(w.tappedDoor(strings.Join(zeros, " ")))
			c.session = c.call("session/new", acpParams{"cwd": w.Workspace, "mcpServers": []any{}}).Result.SessionID
			w.contains(c.prompt("Talk.", false).said(), "At your service.")
			c.leave()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cues{"Talk.": say("At your service.")})
			w.checkout("AGENTS.md", "Mind the heron.\n")
			w.configure(`tools:
  full: {provider: spawn, permission: workspace-write, toolFilter: {deny: [web]}, worktree: true, network: true, autoReview: true, noInstructions: true,
    timeout: 1h, budgetTokens: 999999, maxOutputTokens: 777, persona: Be an egret., fallback: [codex], model: rows-own, modelProvider: deepseek, effort: low}`)
			delegate(w)
			asked := w.asked("Talk.")
			equal(w, "the model has the instructions", asked.Contains("Mind the heron."), true)
			equal(w, "the model has the row's persona or name", asked.Contains("egret") || asked.Model == "rows-own", false)
			if name == "acp" { // A chat is no child.
				return
			}
			r := decode[seam.Detail](w, w.run("show", "--json", w.children()[0].ID)).Request
			equal(w, "the switches", r.Worktree || r.Network || r.AutoReview || r.NoInstructionFiles, false)
			equal(w, "the limits", fmt.Sprint(r.Timeout, r.BudgetTokens, r.MaxOutputTokens, r.Fallback, r.Effort), "0s 0 0 []")
			equal(w, "what no option spoke of", fmt.Sprint(r.ToolFilter.Deny), "[web]")
		})
	}
}

func TestAForkCannotLeaveAWorktree(t *testing.T) {
	w := newWorld(t, cues{"Talk.": say("At your service.")})
	w.checkout("notes.txt", "bird\n")
	id := w.start("-p", "spawn", "--worktree", "Talk.")
	w.run("wait", id)
	w.contains(w.spawn("run", "--json", "-p", "spawn", "--fork", id, "--worktree=false", "Talk.").exits(exitUsage), "--worktree=false", "--cwd")
	w.run("run", "-p", "spawn", "--fork", id, "--worktree=false", "--cwd=.", "Talk.")
}
