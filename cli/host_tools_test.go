package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAHostsReviewGoesThroughThePreset(t *testing.T) {
	tier.All(t)
	forEachHost(t, func(w hosted) {
		w.must(w.WriteFile("pay.py", "total = price - tax\n"))
		w.on("total = price - tax", scripted.Steps(scripted.Answer(
			`{"summary":"One slip.","findings":[{"file":"pay.py","line":1,"severity":"high","reason":"Tax is added."}],"covered":["pay.py"],"unreviewed":[]}`)))
		w.contains(w.does(w.open(false), "Ask the other to review.", scripted.Named("review", nil)), "pay.py:1: high ("+w.child+")", "Tax is added.")

		offered := w.asked("Ask the other to review.")
		w.contains(string(offered.Body), "hand work to other coding agents")
		if w.host == "codex" {
			var waits []string
			for _, tool := range offered.Tools {
				if tool.Name == "wait_agent" {
					waits = append(waits, tool.FullName())
				}
			}
			equal(w.world, "the tools to wait with", strings.Join(waits, " "), "collaboration__wait_agent mcp__gateway__wait_agent")
		}
	})
}

func TestPromptsAreSlashCommandsInClaudeCode(t *testing.T) {
	tier.All(t)
	w := newHosted(t, "claude-code")
	host := w.open(false)
	w.calls("carry on from here")
	host.enter("/mcp__gateway__hand-over fix the last finding")
	host.answers("Done:")
	w.contains(string(w.lastRequest().Body), "fix the last finding", `with fork \"host\"`)
}

func TestAHostShowsARequestForApproval(t *testing.T) {
	tier.All(t)
	forEachHost(t, func(w hosted) {
		ask := scripted.WriteFile(w.Path("made"), "yes\n")
		if w.child == "codex" {
			ask = scripted.Named("exec_command", map[string]string{"cmd": "echo yes > made", "sandbox_permissions": "require_escalated", "justification": "To write.\nIt takes a second page."})
		}
		w.on("Write it.", scripted.Steps(scripted.Do(ask), scripted.Say("word-written")))
		for _, file := range []string{w.CodexConfig, w.Home + "/.claude.json"} {
			w.must(w.WriteFile(file, strings.Replace(output(file).String(), `"--wait-limit"`, `"--approvals=ask", "--wait-limit"`, 1)))
		}

		// The child is in the background, so the host is woken to show the request.
		host, shown := w.open(false), ""
		w.does(host, "Begin.", w.delegation("Write it.", "run_in_background", true))
		switch host := host.(type) {
		case claudeSession:
			host.Elicit = func(message string) map[string]any {
				if shown += message; strings.Contains(message, "(1/2)") {
					return map[string]any{"decision": "read on"}
				}
				return map[string]any{"decision": "allow"}
			}
		case *codexSession:
			shown = host.shows("2. allow")
			w.until("the allowed write", func() bool {
				host.press("2") // Codex can drop a key that comes just as it has drawn the form.
				_, err := os.Stat(w.Path("made"))
				return err == nil
			})
		}
		host.answers("Read:word-written.")
		w.contains(shown, "made", w.Workspace)
		equal(w.world, "the file", w.contentOf(w.Path("made")), "yes\n")
	})
}

func TestWhatSetupRegistersIsSmall(t *testing.T) {
	const budget = 9000
	w := newWorld(t, nil)
	for _, provider := range decode[[]seam.ProviderStatus](w, w.run("providers", "--json")) {
		equal(w, provider.Name+" is ready", provider.Ready, true)
	}
	d := w.connect("")
	defer d.kill()
	listed, err := d.ListTools(w.ctx, nil)
	w.must(err)
	tools, err := json.Marshal(listed.Tools)
	w.must(err)
	size := len(tools) + len(d.InitializeResult().Instructions)
	t.Logf("%d tools and the instructions have %d bytes", len(listed.Tools), size)
	equal(w, "it is over the budget", size > budget, false)

	w.on("Hello.", say("Hi."))
	equal(w, "a minor provider is listed", strings.Contains(string(tools), "subagent_spawn"), false)
	w.contains(d.call("subagent_spawn", map[string]any{"description": "A task", "prompt": "Hello."}), "Hi.")
	w.contains(d.call("subagent", map[string]any{"provider": "spawn", "description": "A task", "prompt": "Hello."}), "Hi.")
}
