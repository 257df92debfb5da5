package bridge_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (r *rig) hurriedHost() *host {
	options := provider("able")
	options.WaitLimit = 10 * time.Millisecond
	return r.connect(options, r.project)
}

func (h *host) awaitProgress(text string) {
	h.r.t.Helper()
	for !strings.Contains(receive(h.r, h.progress), text) {
		continue
	}
}

// only returns the id of the one child that there must be.
func (r *rig) only() string {
	r.t.Helper()
	children, err := r.Person(r.project).List(seam.ScopeAll)
	if err != nil || len(children) != 1 {
		r.t.Fatalf("the children are %v, %v; want one", children, err)
	}
	return children[0].ID
}

const nothingNew = "None of your agents is running or has an unread answer."

func TestTheWaitLimitStopsNothing(t *testing.T) {
	r := newRig(t)
	h := r.hurriedHost()
	first := h.call("subagent", task()).succeeds("still running", "wait_agent")
	again := h.call("wait_agent", args{"timeout_seconds": 1e30}).succeeds("still running", first.ID)
	equal(r, "a long reply to a timeout", len(again.text)+len(again.structured) > 300, false)
	r.nextTurn().answer("Late.")
	r.settled(first.ID)
	h.call("wait_agent", nil).succeeds("Late.")
	equal(r, "a second wait", h.call("wait_agent", nil).text, nothingNew)
	h.call("read_result", args{"agent_id": first.ID}).succeeds("Late.")
}

func TestAnAnswerAtTheDeadlineIsDeliveredOnce(t *testing.T) {
	r := newRig(t)
	h := r.hurriedHost()
	// No length of delay is needed for a pass. Together they straddle the deadline.
	for delay := range 20 {
		id, child := h.background()
		time.AfterFunc(time.Duration(delay)*time.Millisecond, func() { child.answer("Just now.") })
		said := h.call("wait_agent", nil).text
		r.settled(id)
		said += h.call("wait_agent", nil).text + h.call("wait_agent", nil).text
		equal(r, "deliveries", strings.Count(said, "Just now."), 1)
		h.call("read_result", args{"agent_id": id}).succeeds("Just now.")
	}
}

func TestOneWaitCoversAnyOrAll(t *testing.T) {
	r := newRig(t)
	h := r.host()
	_, first := h.background()
	secondID, second := h.background()
	_, third := h.background()
	h.call("wait_agent", args{"timeout_seconds": 0}).succeeds("still running", secondID)
	first.answer("First.")
	h.call("wait_agent", args{"any": true}).succeeds("First.", "still running", secondID)
	replies := h.begin(r.ctx, "wait_agent", nil)
	third.answer("Third.")
	second.answer("Second.")
	equal(r, "the first answer again", strings.Contains(receive(r, replies).succeeds("Second.", "Third.").text, "First."), false)
}

func TestAnotherConnectionsLeavingSparesAChild(t *testing.T) {
	r := newRig(t)
	staying, leaving := r.host(), r.host()
	replies := staying.begin(r.ctx, "subagent", task())
	child := r.nextTurn()
	staying.awaitProgress("running")
	leaving.begin(r.ctx, "wait_agent", nil)
	leaving.awaitProgress("running")
	leaving.hangUp()
	child.answer("Finished.")
	receive(r, replies).succeeds("Finished.")
}

func TestADroppedCallRunsOnceAndCanBeReadLater(t *testing.T) {
	r := newRig(t)
	h := r.hurriedHost()
	h.begin(r.ctx, "subagent", task()) // The host never reads the reply.
	child := r.nextTurn()
	h.awaitProgress("running")
	id := r.only()
	h.call("list_agents", nil).succeeds(id, "running")
	child.answer("Saved.")
	r.settled(id)
	r.host().call("read_result", args{"agent_id": id}).succeeds("Saved.")
	equal(r, "further turns", len(r.puppet.turns), 0)
}

func TestAnAbandonedCallsChildCanBeEndedAndHasADeadline(t *testing.T) {
	r := newRig(t)
	h := r.host()
	abandoned := h.begin(r.ctx, "subagent", task())
	h.awaitProgress("running")
	h.call("interrupt_agent", args{"agent_id": r.only()}).succeeds(r.only())
	receive(r, abandoned).fails("aborted")

	options := provider("able")
	options.Defaults.Timeout = 200 * time.Millisecond
	r.connect(options, r.project).call("subagent", task()).fails("timeout")
}

func TestCancellingAbortsOnlyAForegroundChild(t *testing.T) {
	r := newRig(t)
	h := r.host()
	id, behind := h.background()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	h.begin(ctx, "wait_agent", nil)
	h.awaitProgress("running")
	h.begin(ctx, "subagent", task())
	inFront := r.nextTurn()
	cancel()
	receive(r, inFront.cancelled)
	behind.answer("Spared.")
	h.call("wait_agent", args{"agent_ids": []string{id}}).succeeds("Spared.")
}

func TestProgressCountsAsLifeAndReachesTheHost(t *testing.T) {
	r := newRig(t)
	const silence = 2 * time.Second
	r.must(r.Register(seam.Backend{Name: "watched", Provider: r.puppet, SilenceTimeout: silence}))
	h := r.connect(provider("watched"), r.project)
	silent, _ := h.background()
	replies := h.begin(r.ctx, "subagent", task())
	busy := r.nextTurn()
	ticker := time.NewTicker(silence / 40)
	defer ticker.Stop()
	for began := time.Now(); time.Since(began) < silence*3/2; <-ticker.C {
		busy.emit(seam.Event{Type: seam.EventProgress, Text: "Indexing files"})
	}
	h.awaitProgress("Indexing files")
	h.call("list_agents", nil).succeeds("Indexing files")
	busy.answer("Indexed.")
	receive(r, replies).succeeds("Indexed.")
	equal(r, "a silent child", r.settled(silent).Failure, seam.FailureTimeout)
}
