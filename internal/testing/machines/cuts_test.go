package machines

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Each connection is cut after a random number of bytes, so a cut can fall anywhere from
// the handshake of SSH to the goodbye.
func TestTheLinkIsCutAtRandomAndEveryAnswerArrivesOnce(t *testing.T) {
	t.Parallel()
	wanted, provider := int64(10), "spawn"
	if tier.IsAll() {
		wanted, provider = 50, "codex"
	}
	near, far, server := overSSH(t, provider, shell)
	chance, inARow := rand.New(rand.NewPCG(1, 2)), 0
	server.mu.Lock()
	server.fuse = func() int64 {
		if inARow = (inARow + 1) % 3; inARow == 0 { // A far side that has never answered is tried only three times.
			return 0
		}
		return 1 + chance.Int64N(13_000)
	}
	server.mu.Unlock()

	id, turns := near.start("-p", "box", writing, "Run: echo 0 >> log.txt; echo answer 0"), 1
	for near.wait(id); server.cuts.Load() < wanted; turns++ {
		near.do("send", id, "--wait", fmt.Sprintf("Run: echo %[1]d >> log.txt; echo answer %[1]d", turns))
	}
	var results, said, log []string
	for _, event := range near.events(id) {
		if event.Result != nil {
			results = append(results, event.Result.Output)
		} else if event.Type == seam.EventText {
			said = append(said, event.Text)
		}
	}
	expect.Equal(t, "the number of results", len(results), turns)
	for turn, output := range results {
		expect.Contains(t, output, fmt.Sprint("answer ", turn))
		log = append(log, fmt.Sprintln(turn))
	}
	expect.Equal(t, "the streamed text", strings.Join(said, ""), strings.Join(results, ""))
	expect.Equal(t, "the far model's requests", len(far.Model.Requests()), 2*turns)
	near.do("apply", id)
	near.checkout().Expect("log.txt", strings.Join(log, ""))
	awaitQuiet(near, far)
	t.Logf("%d cuts in %d turns", server.cuts.Load(), turns)
}

func TestATurnGoesOnWhileTheLinkIsDown(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*sshd){"closed": func(s *sshd) { s.setDown(true) }, "silent": (*sshd).stall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "silent" {
				tier.All(t) // It takes half a minute to notice.
			}
			release := make(chan struct{})
			near, far, server := overSSH(t, "spawn", scripted.Steps(scripted.Reply{Calls: []scripted.Call{scripted.Shell("echo done > work.txt")}, Hold: release}, scripted.Say("Finished alone.")))
			id := near.start("-p", "box", writing, "Work.")
			far.awaitRequest("Work.")
			cut(server)
			near.awaitEvent(id, isUnreachable)
			expect.Contains(t, near.do("ls"), "unreachable")

			close(release)
			expect.Equal(t, "the far result", far.wait(ask[[]seam.Child](far, "ls", "--all")[0].ID).Output, "Finished alone.")
			server.setDown(false)
			expect.Equal(t, "the near result", near.wait(id).Output, "Finished alone.")
			expect.Contains(t, near.do("diff", id), "+done")
			awaitQuiet(near, far)
		})
	}
}

func TestAStopTakesEffectWhenTheLinkReturns(t *testing.T) {
	t.Parallel()
	near, far, server := overSSH(t, "spawn", shell)
	id := near.start("-p", "box", writing, "Run: echo begun > half.txt; sleep 600")
	_, err := far.WaitRunning(far.step(), "sleep 600")
	near.must(err)
	server.setDown(true)
	near.awaitEvent(id, isUnreachable)

	stop := near.Command(near.step(), gateway, "stop", id)
	notes, err := stop.StderrPipe()
	near.must(err)
	near.must(stop.Start())
	note := make([]byte, 200)
	n, _ := notes.Read(note)
	expect.Contains(t, string(note[:n]), "takes effect when the link returns")
	server.setDown(false)
	near.must(stop.Wait())
	expect.Equal(t, "the stop reason", near.wait(id).StopReason, seam.Aborted)
	expect.Contains(t, near.do("diff", id), "+begun")
	awaitQuiet(near, far)
}

func TestWorkThatNobodyCollectsEnds(t *testing.T) {
	tier.All(t)
	t.Parallel()
	near, far, server := overSSH(t, "spawn", shell)
	near.configure("providers:\n  box: %s\n", server.row("spawn", "--patience 10s", ""))
	id := near.start("-p", "box", writing, "Run: sleep 600")
	_, err := far.WaitRunning(far.step(), "sleep 600")
	near.must(err)
	server.setDown(true)
	awaitQuiet(far)
	result := near.wait(id)
	expect.Equal(t, "the failure", result.Failure, seam.FailureCrash)
	expect.Contains(t, result.Diagnostic, "out of reach for longer than it keeps uncollected work")
	awaitQuiet(near)
}

func TestABudgetHoldsWhileTheLinkIsDown(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	near, far, server := overSSH(t, "spawn", func(*scripted.Request) scripted.Reply {
		return scripted.Reply{Calls: []scripted.Call{scripted.Shell("true")}, Usage: scripted.Usage{Input: 400, Output: 10}, Hold: release}
	})
	id := near.start("-p", "box", "--budget-tokens", "1000", "Spend.")
	server.setDown(true)
	close(release)
	expect.Contains(t, far.wait(ask[[]seam.Child](far, "ls", "--all")[0].ID).Diagnostic, "past its budget of 1000")
	server.setDown(false)
	expect.Contains(t, near.wait(id).Diagnostic, "past its budget of 1000")
}
