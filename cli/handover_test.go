package cli

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// handsOver has the host fork its conversation at a cue, and returns what the child's model was sent.
func (w hosted) handsOver(host session, cue string) string {
	w.t.Helper()
	task := "Carry on, " + strings.Fields(cue)[0] + "."
	w.on(task, say("Carried on."))
	w.contains(w.does(host, cue, w.delegation(task, "fork", "host")), "Carried on.", "Handed ", "to "+w.child+", which sends them to the ")
	request := w.asked(task)
	equal(w.world, "the child is the other product", w.isHosts(request), false)
	told := request.Prompt()
	w.contains(told, cue)
	for _, cut := range []string{"interrupted", "aborted", "[tool call " + w.tool, w.tool + "]\n  {\"description\":\"A task\",\"fork\":\"host\",\"prompt\":\"" + task} {
		equal(w.world, "the child is told of "+cut, strings.Contains(told, cut), false)
	}
	return told
}

func TestAWordFromEarlierReachesTheOtherProduct(t *testing.T) {
	tier.All(t)
	forEachHost(t, func(w hosted) {
		host := w.open(false)
		w.does(host, "The word is heron.")
		w.does(host, "Look around.", scripted.Shell("cat README.md"))
		w.contains(w.handsOver(host, "First hand it over."), "The word is heron.", "Done:Look around.", "cat README.md", "# Scratch project")

		// The host goes on as before, and a person can name its conversation.
		w.does(host, "Still there?")
		equal(w.world, "the host is told of a cut", w.lastRequest().Contains("interrupted the previous"), false)
		w.on("Sum up.", say("Summed up."))
		conversation := w.children()[0].HostConversation
		result := decode[seam.Result](w.world, w.run("run", "-p", "spawn", "--json", "--fork", conversation, "Sum up."))
		w.contains(w.asked("Sum up.").Prompt(), "The word is heron.", "Carried on.", "Done:Still there?")
		equal(w.world, "what was handed", result.Handed[0].Conversation+" "+result.Handed[0].Vendor, conversation+" the server "+strings.TrimPrefix(w.Model.URL, "http://"))

		other := w.open(false)
		w.contains(w.does(other, "Take theirs.", w.delegation("Pry.", "fork", conversation)), "UNAUTHORIZED")
		w.on("Inherit.", say("Inherited."))
		w.contains(w.does(other, "Use fork.", scripted.Named("subagent", map[string]any{"provider": "fork", "description": "A task", "prompt": "Inherit."})), "Inherited.")
		told := w.asked("Inherit.").Prompt()
		equal(w.world, "the fork has only its parent's", strings.Contains(told, "Take theirs.") && !strings.Contains(told, "heron"), true)
	})
}

func TestClaudeCodeHandsOverTheConversationThatIsOpenNow(t *testing.T) {
	w := newHosted(t, "claude-code")
	host := w.open(false)
	w.does(host, "The word is egret.")
	host.enter("/clear")
	host.answers("")
	w.does(host, "The word is heron.")
	w.does(host, "Something else.")
	told := w.handsOver(host, "Cleared, hand it over.")
	equal(w.world, "only the new word", strings.Contains(told, "heron") && !strings.Contains(told, "egret"), true)
	host.quit()

	host = w.open(true)
	w.contains(w.handsOver(host, "Continued, hand it over."), "The word is heron.", "Cleared, hand it over.")
}

func TestASubAgentOfClaudeCodeHandsOverItsOwnConversation(t *testing.T) {
	tier.All(t)
	w := newHosted(t, "claude-code")
	w.on("Carry on.", say("Carried on."))
	w.calls("Help, and mind the egret.", w.delegation("Carry on.", "fork", "host"))
	w.does(w.open(false), "The word is heron.", scripted.Named("Agent", map[string]any{"description": "Help", "prompt": "Help, and mind the egret.", "run_in_background": false}))
	told := w.asked("Carry on.").Prompt()
	equal(w.world, "only the sub-agent's word", strings.Contains(told, "egret") && !strings.Contains(told, "heron"), true)
}

func TestForkHostFromAHostsShell(t *testing.T) {
	tier.All(t)
	forEachHost(t, func(w hosted) {
		var host session
		if w.host == "codex" {
			host = w.openCodex("--sandbox", "danger-full-access")
		} else {
			host = w.openClaude("--allowedTools", "Bash")
		}
		w.on("Carry on.", say("Carried on."))
		w.does(host, "The word is heron.")
		w.contains(w.does(host, "Use your shell.", scripted.Shell(w.gateway()+" run -p "+w.child+" --fork host 'Carry on.' 2>&1")), "Carried on.", "Handed ")
		w.contains(w.asked("Carry on.").Prompt(), "The word is heron.", "Use your shell.")
		overreach := strings.ReplaceAll("exec 2>&1; @ approve 9c1e; @ share 9c1e; @ run -p spawn --fork codex:another Pry.", "@", w.gateway())
		w.contains(w.does(host, "Go further.", scripted.Shell(overreach)), "only a person may approve", "only a person may share", "only a person may fork another")
	})
}

func TestAStartInCodexsSandboxIsRefusedWithTheRemedy(t *testing.T) {
	w := newWorld(t, nil)
	w.on("Use your shell.", relay(scripted.Shell(w.gateway()+" run -p codex --fork host 'Carry on.' 2>&1")))
	w.contains(w.launch(w.Command(w.ctx, "codex", "exec", "--sandbox", "workspace-write", "Use your shell.")).exits(0), "run it outside the sandbox")
}

func TestAForkOfWhatIsNoConversationIsRefused(t *testing.T) {
	w := newWorld(t, nil)
	for source, says := range map[string]string{
		"host":                                 "does not come from Claude Code or Codex",
		"claude-code:missing":                  "has saved no session missing",
		"claude-code:../../x":                  "names no conversation",
		"codex:--help":                         "names no conversation",
		"01a2caed-e0cd-7572-9907-d202b988a6b4": "write claude-code:01a2caed",
		"gemini:1":                             "names no conversation",
		"codex:01a2caed-e0cd-7572-9907-d202b988a6b4": "Codex cannot give the thread",
	} {
		refused := w.spawn("run", "-p", "spawn", "--fork", source, "Go on.")
		_ = refused.Wait()
		w.contains(refused.stderr.String(), says)
	}
	w.Env = append(w.Env, "CLAUDE_CODE_SESSION_ID=a", "CODEX_THREAD_ID=b")
	nested := w.spawn("run", "-p", "spawn", "--fork", "host", "Go on.")
	nested.exits(exitUsage)
	w.contains(nested.stderr.String(), "claude-code:a and codex:b")
	equal(w, "children", len(w.children()), 0)
}
