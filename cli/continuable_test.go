package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// turns returns the outcome and answer of each of a child's turns.
func (w *world) turns(id string) string {
	w.t.Helper()
	var turns []string
	for line := range strings.Lines(w.run("logs", "--json", id)) {
		if result := decode[seam.Event](w, line).Result; result != nil {
			turns = append(turns, strings.TrimSpace(fmt.Sprint(result.StopReason, " ", result.Output)))
		}
	}
	return strings.Join(turns, "; ")
}

func TestColdResumeKeepsHistoryAndRestrictions(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"Remember heron.": say("Noted."), "Remember stork.": say("Noted too.")})
		outside := filepath.Join(w.Home, "outside")
		w.on("Misbehave.", relay(scripted.Shell("echo yes > inside; echo yes > "+outside), scripted.WriteFile(w.Path("edited"), "yes\n").Direct()))
		id := w.start("-p", provider, "--persona", "You are a birdwatcher.", "--permission", "workspace-write", "--deny-tool", "edit", "Remember heron.")
		equal(w, "the first answer", w.run("wait", id), "Noted.\n")
		w.run("run", "-p", provider, "Remember stork.")
		w.nothingRuns()

		// The child's own directory counts, not the sender's.
		send := w.Command(w.ctx, "dsh-gateway", "send", id[:6], "--wait", "Misbehave.")
		send.Dir = w.Home
		w.launch(send).exits(0)
		resumed := w.asked("Misbehave.")
		equal(w, "the earlier turn", resumed.Said(scripted.User, "Remember heron.") && resumed.Said(scripted.Assistant, "Noted."), true)
		equal(w, "another child's turn", resumed.Contains("stork"), false)
		w.contains(resumed.System, "You are a birdwatcher.")
		equal(w, "a write inside the workspace", output(w.Path("inside")).String(), "yes\n")
		equal(w, "a write outside it", output(outside).String(), "")
		equal(w, "a write by the denied tool", output(w.Path("edited")).String(), "")

		conversation := decode[seam.Detail](w, w.run("show", "--json", id)).Conversation
		reopen := map[string]string{"codex": "codex resume ", "claude-code": "claude --resume "}[provider]
		w.contains(w.run("show", id), "cd "+w.Workspace+" && ", reopen+conversation.ID)
	})
}

func TestSteerJoinsTheTurnAndAQueuedMessageGetsItsOwn(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		// A runtime takes a steer between steps, so the turn steps until it has.
		w := newWorld(t, cues{"Work.": scripted.Steps(scripted.Do(scripted.Shell("sleep 0.5"))), "Turn left.": say("Turned."), "Then rest.": say("Rested.")})
		id := w.start("-p", provider, fullAccess, "Work.")
		w.asked("Work.")
		queued := decode[seam.Receipt](w, w.run("send", id, "--json", "--key", "k", "Then rest."))
		equal(w, "delivery", queued.Delivery, "queue")
		equal(w, "a repeated key", decode[seam.Receipt](w, w.run("send", id, "--json", "--key", "k", "Then rest.")), queued)
		equal(w, "delivery", decode[seam.Receipt](w, w.run("send", id, "--json", "--steer", "Turn left.")).Delivery, "steer")
		equal(w, "the latest answer", w.run("wait", id), "Rested.\n")
		equal(w, "turns", w.turns(id), "completed Turned.; completed Rested.")
	})
}

func TestInterruptEndsTheCommandAndKeepsTheChild(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"Sleep.": relay(scripted.Shell(longCommand)), "Held back.": say("Released."), "Wake up.": say("Awake.")})
		id := w.start("-p", provider, fullAccess, "Sleep.")
		w.running(longCommand)
		w.run("send", id, "Held back.")
		w.run("interrupt", id)
		w.must(w.WaitGone(w.ctx, longCommand))
		w.spawn("wait", id).exits(exitAborted)
		equal(w, "the next answer", w.run("send", id, "--wait", "Wake up."), "Awake.\n")
		equal(w, "turns", w.turns(id), "aborted; completed Released.; completed Awake.")
	})
}

func TestCrashLosesNoMessageAndRepeatsNoTurn(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		work := scripted.Steps(scripted.Do(scripted.Shell("echo once >> effects")), scripted.Hang("Half"))
		w := newWorld(t, cues{"Work.": work, "Message one.": say("One."), "Message two.": say("Two.")})
		id := w.start("-p", provider, fullAccess, "Work.")
		w.until("the partial answer", func() bool { return strings.Contains(w.run("logs", id), "Half") })
		w.run("send", id, "Message one.")
		w.run("send", id, "Message two.")
		w.kill(func(scratch.Process) bool { return true })

		cut := decode[seam.Result](w, w.spawn("wait", "--json", id).exits(exitFailed))
		equal(w, "failure", cut.Failure, seam.FailureCrash)
		before := len(w.Model.Requests())
		w.run("resume", id)
		w.run("wait", id)
		w.run("resume", id)
		equal(w, "turns", w.turns(id), "error Half; completed One.; completed Two.")
		equal(w, "model requests since the crash", len(w.Model.Requests())-before, 2)
		equal(w, "the cut turn's effects", output(w.Path("effects")).String(), "once\n")
	})
}

func TestSignalToAWaitingCommandSparesTheChild(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Begin.": say("Begun."), "Go on.": sayAfter(release, "Gone on.")})
	id := w.start("-p", "codex", "Begin.")
	w.run("wait", id)
	send := w.spawn("send", id, "--wait", "Go on.")
	send.prints("accepted")
	w.must(syscall.Kill(-send.Process.Pid, syscall.SIGTERM))
	send.exits(exitAborted)
	close(release)
	equal(w, "the answer", w.run("wait", id), "Gone on.\n")
}

func TestWatchingAndTidyingSeveralChildren(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Be quick.": say("Quick."), "Be slow.": sayAfter(release, "Slow."), "Never end.": scripted.Steps(scripted.Hang(""))})
	slow, endless, quick := w.start("-p", "codex", "Be slow."), w.start("-p", "codex", "Never end."), w.start("-p", "codex", "Be quick.")
	equal(w, "wait --any", w.run("wait", "--any", slow, quick), "Quick.\n")
	timedOut := w.spawn("wait", "--timeout", "50ms", slow, quick)
	equal(w, "wait --timeout", timedOut.exits(exitTimeout), "Quick.\n")
	w.contains(timedOut.stderr.String(), "still running after 50ms: "+slow)

	all, follower := w.spawn("wait", "--json", slow, endless), w.spawn("logs", "-f", slow)
	follower.prints("Be slow.")
	close(release)
	w.contains(follower.exits(0), "Slow.", "completed", "settled")
	all.prints("Slow.")

	equal(w, "prune", w.run("prune"), "children deleted: 0\n")
	equal(w, "a dry run", w.run("prune", "--older-than=0", "--dry-run"), "children that would be deleted: 2\n")
	equal(w, "stop", decode[seam.Child](w, w.run("stop", "--json", endless)).State, seam.Settled)
	equal(w, "results, one a line", strings.Count(all.exits(exitAborted), "\n"), 2)
	equal(w, "prune", w.run("prune", "--older-than=0"), "children deleted: 3\n")
	w.spawn("show", slow).exits(exitRefused)
	w.nothingRuns()
}
