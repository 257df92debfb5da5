package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// The manual's table sets the door beside the vendors' own agents. This is where its facts about them come from.
func TestVendorsAgentsDoWhatTheManualSays(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for agent, want := range map[string]struct {
		askingMode, forSession, image string
		commands                      []string
		diffInRequest                 bool
		asksForAnotherFile            int
		logins                        int
		refusesSession                bool
	}{
		"codex-acp": {
			askingMode: "read-only", forSession: "don't ask again for these files", image: `"type":"text"`, asksForAnotherFile: 1, logins: 2, refusesSession: true,
			commands: []string{"compact", "review", "plan", "goal", "status", "mcp", "logout", "$skill-creator"},
		},
		"claude-agent-acp": {
			askingMode: "default", forSession: "allow all edits during this session", image: `"type":"image"`, diffInRequest: true,
			commands: []string{"compact", "code-review", "context", "init", "goal", "usage", "mcp", "config"},
		},
	} {
		t.Run(agent, func(t *testing.T) {
			w := newWorld(t, cues{"Talk.": say("At your service.")})
			w.editorCues()
			w.on("Write yes.", relay(scripted.WriteFile(w.Path("yes.txt"), "yes\n")))
			w.on("Write no.", relay(scripted.WriteFile(w.Path("no.txt"), "no\n")))
			extra := filepath.Join(w.Dir, "library")
			w.must(os.Mkdir(extra, 0o700))
			sent := func(text string) bool {
				return slices.ContainsFunc(w.Model.Requests(), func(r *scripted.Request) bool { return r.Contains(text) })
			}

			c := w.acpClient(agent)
			_, commands := c.open("session/new", acpParams{"additionalDirectories": []string{extra}})
			for _, name := range want.commands {
				equal(w, "it lists "+name, slices.Contains(commands, name), true)
			}
			equal(w, "it lists a command of the door's", slices.Contains(commands, "workflow") || slices.Contains(commands, "hand-over"), false)
			c.call("session/set_mode", acpParams{"modeId": want.askingMode})
			first := c.answering("Write yes.", "allow_always")
			w.contains(first.calls(), `"type":"diff"`)
			w.contains(string(first.Asked[0].Options), want.forSession)
			equal(w, "the request has the diff", strings.Contains(string(first.Asked[0].Content), `"type":"diff"`), want.diffInRequest)
			equal(w, "requests to write that file again", len(c.answering("Write again.", "allow_once").Asked), 0)
			equal(w, "requests to write another", len(c.answering("Write no.", "allow_once").Asked), want.asksForAnotherFile)
			c.answering("Ramble.", "")
			c.answering("/compact", "")
			c.call("session/prompt", promptWithImage())
			equal(w, "the model has the summary", sent(theSummary), true)
			equal(w, "the model is told of the directory", sent(extra), true)
			c.leave()

			session := c.session
			c = w.acpClient(agent)
			c.session = session
			loaded, _ := c.open("session/load", acpParams{})
			w.contains(loaded.picture(), want.image)
			c.leave()

			w.logOut()
			c = w.acpClient(agent)
			equal(w, "ways to log in", len(c.greeting.Result.AuthMethods), want.logins)
			c.send("session/new", acpParams{"cwd": w.Workspace, "mcpServers": []any{}}, false)
			refused := c.receive()
			if c.session = refused.Result.SessionID; !want.refusesSession {
				equal(w, "the error of a new session", refused.Error.Message, "")
				refused = c.answering("Talk.", "")
			}
			equal(w, "the code of a missing login", refused.Error.Code, -32000)
			c.leave()
		})
	}
}
