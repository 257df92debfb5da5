package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (w *world) allSettled() {
	w.t.Helper()
	for _, child := range w.children() {
		_ = w.spawn("wait", child.ID).Wait() // However it ends.
	}
}

func TestAHostIsWokenOnceForEachEnding(t *testing.T) {
	forEachHost(t, func(w hosted) {
		rounds := 1
		if tier.IsAll() {
			rounds = 20
		}
		host := w.open(false)
		for round := range rounds {
			release, word := make(chan struct{}), fmt.Sprint("word-r", round)
			w.does(host, fmt.Sprintf("Begin round %d.", round), w.behind(word, release))
			close(release)
			host.answers("Read:" + word + ".")
		}
		equal(w.world, "notices", w.notices(), rounds)

		release := make(chan struct{})
		w.does(host, "Begin three.", w.behind("word-a", release), w.behind("word-b", release), w.behind("word-c", release))
		close(release)
		// A loaded machine can end them far enough apart for a second notice, but none may be missed or read twice.
		var read []string
		for len(read) < 3 {
			seen := len(read)
			last, err := w.Model.Wait(w.ctx, func(r *scripted.Request) bool { return w.isHosts(r) && len(wordsSince(r, "Begin three.")) > seen })
			w.must(err)
			read = wordsSince(last, "Begin three.")
			host.answers("Read:" + strings.Join(read[seen:], ",") + ".")
			rounds++
		}
		equal(w.world, "the words", strings.Join(slices.Sorted(slices.Values(read)), " "), "word-a word-b word-c")
		w.contains(w.does(host, "Look again.", scripted.Named("wait_agent", nil)), "settled")
		equal(w.world, "notices", w.notices(), rounds)
		w.t.Logf("%d notices in all", rounds)
		host.quit()
	})
}

func wordsSince(r *scripted.Request, cue string) []string {
	if r = r.Since(cue); r == nil {
		return nil
	}
	return word.FindAllString(strings.Join(r.Results(), " "), -1)
}

func TestTwoConversationsInOneRepositoryKeepTheirOwnResults(t *testing.T) {
	tier.All(t)
	forEachHost(t, func(w hosted) {
		a, b := w.open(false), w.open(false)
		releaseA, releaseB := make(chan struct{}), make(chan struct{})
		w.does(a, "A begins.", w.behind("word-a", releaseA))
		idA := w.children()[0].ID
		equal(w.world, "B waits for A's child", strings.Contains(w.does(b, "B waits.", scripted.Named("wait_agent", nil)), idA), false)
		w.does(b, "B begins.", w.behind("word-b", releaseB))
		children := w.children()
		w.contains(children[0].HostConversation, w.host+":")
		equal(w.world, "one conversation", children[0].HostConversation == children[1].HostConversation, false)

		close(releaseA)
		a.answers("Read:word-a.")
		equal(w.world, "notices", w.notices(), 1)
		close(releaseB)
		b.answers("Read:word-b.")
		w.contains(w.does(b, "B names A's child.", scripted.Named("read_result", map[string]any{"agent_id": idA})), "word-a")
		equal(w.world, "notices", w.notices(), 2)
	})
}

func TestAResultWaitsForItsConversationToBeResumed(t *testing.T) {
	tier.All(t)
	forEachHost(t, func(w hosted) {
		host, release := w.open(false), make(chan struct{})
		w.does(host, "Begin.", w.behind("word-late", release))
		host.quit()
		close(release)
		w.allSettled()

		// Codex's daemon has kept the thread and its door meanwhile. A resumed thread has no door until it calls.
		if host = w.open(true); w.host == "codex" {
			w.contains(w.does(host, "Any news?", scripted.Named("list_agents", nil)), "Unread: agent "+w.children()[0].ID)
		}
		host.answers("Read:word-late.")
		equal(w.world, "notices", w.notices(), 1)
	})
}

func TestAResultOutlivesAKilledHostAndItsDoor(t *testing.T) {
	tier.All(t)
	w := newHosted(t, "claude-code")
	host, release := w.openClaude(), make(chan struct{})
	w.does(host, "Begin.", w.behind("word-late", release))
	w.kill(func(p scratch.Process) bool {
		return strings.Contains(p.Command, "--input-format") || strings.Contains(p.Command, "dsh-gateway mcp")
	})
	equal(w.world, "the host left by itself", host.Close() == nil, false)
	close(release)
	w.allSettled()

	host = w.openClaude("--continue")
	host.answers("Read:word-late.")
	host.quit()
	equal(w.world, "notices", w.notices(), 1)
	w.nothingRuns()
}

func TestAClearedConversationIsNotWokenForTheOldOne(t *testing.T) {
	tier.All(t)
	w := newHosted(t, "claude-code")
	host, before, after := w.open(false), make(chan struct{}), make(chan struct{})
	w.does(host, "Begin.", w.behind("word-old", before))
	host.enter("/clear")
	host.answers("")
	close(before)
	w.allSettled()
	equal(w.world, "the old child is unread here", strings.Contains(w.does(host, "Begin anew.", w.behind("word-new", after)), "nread"), false)
	close(after)
	host.answers("Read:word-new.")
	equal(w.world, "notices", w.notices(), 1)
}

func TestAQueuedNoticeIsWithdrawnOnceItsResultIsRead(t *testing.T) {
	tier.All(t)
	w := newHosted(t, "codex")
	host, release, queued := w.openCodex(), make(chan struct{}), make(chan struct{})
	close(release)
	w.on("Begin.", scripted.Steps(
		scripted.Do(w.behind("word-a", release)),
		scripted.Reply{Calls: []scripted.Call{scripted.Named("wait_agent", nil)}, Hold: queued},
		scripted.Say("Finished."),
	))
	host.enter("Begin.")
	w.until("a queued notice", func() bool { return strings.Contains(w.queueOfCodex(), noticeCue) })
	close(queued)
	host.answers("Finished.")
	// A notice that had stayed would come before this prompt.
	w.does(host, "Anything else?")
	equal(w.world, "notices", w.notices(), 0)
}

// queueOfCodex returns what waits in the thread that has started the first child.
func (w *world) queueOfCodex() string {
	children := w.children()
	if len(children) == 0 {
		return ""
	}
	codex, err := proc.Start(proc.Command{Argv: []string{filepath.Join(w.Bin, "codex"), "app-server"}, Dir: w.Dir, Env: w.Env})
	w.must(err)
	conn := wire.Connect(codex, wire.Handler{})
	defer func() { _ = conn.Close() }()
	var queue json.RawMessage
	w.must(conn.Call(w.ctx, "initialize", json.RawMessage(`{"clientInfo":{"name":"test","version":"1"},"capabilities":{"experimentalApi":true}}`), nil))
	w.must(conn.Call(w.ctx, "thread/queue/list", map[string]string{"threadId": strings.TrimPrefix(children[0].HostConversation, "codex:")}, &queue))
	return string(queue)
}

func TestCodexExecIsNeverWoken(t *testing.T) {
	tier.All(t)
	w := newHosted(t, "codex")
	release, settled, looked := make(chan struct{}), make(chan struct{}), make(chan struct{})
	close(release)
	w.on("Begin.", scripted.Steps(
		scripted.Do(w.behind("word-a", release)),
		// The sleep is the time in which a notice would be queued.
		scripted.Reply{Calls: []scripted.Call{scripted.Shell("sleep 3"), scripted.Named("list_agents", nil)}, Hold: settled},
		scripted.Reply{Text: "Finished.", Hold: looked},
	))
	exec := w.launch(w.Command(w.ctx, "codex", "exec", "Begin."))
	w.until("the child's end", func() bool { children := w.children(); return len(children) == 1 && children[0].State == seam.Settled })
	close(settled)
	last, err := w.Model.Wait(w.ctx, func(r *scripted.Request) bool { return w.isHosts(r) && r.Step() == 2 })
	w.must(err)
	w.contains(strings.Join(last.Results(), "\n"), "Unread: agent "+w.children()[0].ID)
	w.contains(w.queueOfCodex(), `"data":[]`)
	close(looked)
	exec.exits(0)
}

func TestAHostsInboxNeverReachesAChild(t *testing.T) {
	w := newHosted(t, "claude-code")
	w.configure("providers: {codex: {passEnv: ['*']}}")
	host := w.openClaude("--allowedTools", "Bash")
	shown := w.does(host, "Show yours.", scripted.Shell("echo $CLAUDE_CODE_MESSAGING_SOCKET $CLAUDE_CODE_MESSAGING_TOKEN"))
	inbox := strings.Fields(shown)
	equal(w.world, "a socket and a token", len(inbox), 2)

	w.on("Hold on.", relay(scripted.Shell(longCommand)))
	w.does(host, "Hand over.", w.delegation("Hold on.", "fork", "host", "run_in_background", true))
	w.running(longCommand)
	given := []string{string(w.asked("Hold on.").Body)}
	live, err := w.Processes()
	w.must(err)
	for _, p := range slices.DeleteFunc(live, func(p scratch.Process) bool { return !strings.Contains(p.Command, "app-server") }) {
		given = append(given, output(fmt.Sprintf("/proc/%d/environ", p.PID)).String())
	}
	reached := strings.Join(given, "\n")
	w.contains(reached, "Show yours.", "[secret] [secret]", "MCP_CONNECT_TIMEOUT_MS=")
	equal(w.world, "the child has either", strings.Contains(reached, inbox[0]) || strings.Contains(reached, inbox[1]), false)
}

func TestDoctorSaysWhetherEachHostCanBeWoken(t *testing.T) {
	tier.All(t)
	w := newWorld(t, nil)
	off := without("dsh", "spawn", "fork", "opencode", "gemini", "codex-acp", "claude-agent-acp")
	w.configure(off)
	w.must(w.WriteFile(filepath.Join(w.Home, ".claude", "settings.json"), `{"crossSessionInbound": "refuse"}`))
	found := findings(decode[setupReport](w, w.run("setup", "claude-code", "codex", "--json")).Hosts)
	w.contains(found["claude-code wake"], "warning: it cannot be woken", "crossSessionInbound")
	w.contains(found["codex wake"], "ok: it can be woken")

	w.configure("wake: false\n" + off)
	w.contains(findings(decode[health](w, w.run("doctor", "--json")).Hosts)["codex wake"], "ok: it is never woken")
}
