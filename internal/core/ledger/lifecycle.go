package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// This file is the whole state machine of a child. Each function is one arrow,
// and runs inside one transaction.
//
//	           claim              open            beginTurn
//	settled ──────────▶ starting ──────▶ idle ◀───────────────▶ running
//	 ▲   ▲     abandon      │             │        endTurn
//	 │   └──────────────────┘    settle   │
//	 └────────────────────────────────────┘
//
// Only the owner of a live child moves it. Others may post to its mailbox and
// ask it to interrupt or stop; and once its lease is free, bury it.

// claim gives a settled or new child an activation, and with it a slot.
func claim(tx *store.Tx, child *store.Child, activation string, limits plan.Settings) error {
	if err := checkOpen(tx, child); err != nil {
		return err
	}
	// A run waits for slots, so it takes none. Runs have the same limit among themselves.
	isRun := modeOf(child) == task.Workflow
	switch all, inPool := tx.CountLive(child.Pool, isRun); {
	case all >= limits.MaxProcesses:
		return driver.Errorf(driver.CodeActivationLimit, "%d children are running, and maxProcesses is %d; wait for one to settle, or stop one", all, limits.MaxProcesses)
	case child.Pool != "" && !isRun && inPool >= limits.MaxActiveSubagents:
		return driver.Errorf(driver.CodeActivationLimit, "%d continuable children of the same caller are live, with their descendants, and maxActiveSubagents is %d; wait for one to settle, or stop one",
			inPool, limits.MaxActiveSubagents)
	}
	if !child.Published {
		child.CreatedMs = nowMs()
		tx.Insert(child)
	}
	if child.Archived {
		shelve(tx, topOf(tx, child), false)
		child.Archived = false
	}
	child.Phase, child.Activation, child.SinceMs = store.Starting, activation, nowMs()
	tx.Save(child)
	return nil
}

// checkOpen refuses new work in a subtree that is being stopped, or has overspent.
func checkOpen(tx *store.Tx, child *store.Child) error {
	if top, says := overspent(tx, child); top != nil {
		return &driver.Error{Code: driver.CodeBudgetExceeded, Message: says}
	}
	for above := child; above != nil; above = tx.Child(above.Parent) {
		if above.Stopping {
			return policy.Closed(above.ID)
		}
	}
	return nil
}

// open records that the runtime is up.
func open(tx *store.Tx, child *store.Child) {
	child.Phase, child.TurnSeq = store.Idle, record(tx, child.ID, driver.Event{Type: driver.EventStart})
	tx.Save(child)
}

// publish makes a new child visible, once its runtime has accepted a turn.
func publish(tx *store.Tx, child *store.Child) {
	child.Published = true
	tx.Save(child)
}

// abandon undoes a claim that came to nothing. A child that was never published
// leaves no trace.
func abandon(tx *store.Tx, child *store.Child) {
	if !child.Published {
		tx.Delete(child)
		child.Activation = ""
		return
	}
	vacate(tx, child)
}

// maxBatch bounds the notices that share a turn, as each turn costs a model call.
const maxBatch = 16

// nextBatch returns the next deliverable message, or the next notices in a row.
func nextBatch(tx *store.Tx, child *store.Child) []*store.Message {
	// A chat's mail waits for the next prompt.
	if child.Stopping || modeOf(child) == task.ChatMode {
		return nil
	}
	if modeOf(child) == task.Workflow {
		return waitingOrders(tx, child)
	}
	next := tx.NextWaiting(child.ID, maxBatch)
	if other := slices.IndexFunc(next, func(m *store.Message) bool { return m.Kind != kindNotice }); other >= 0 {
		return next[:max(other, 1)]
	}
	return next
}

// beginTurn takes a batch of messages as one.
func beginTurn(tx *store.Tx, child *store.Child, batch []*store.Message) (message letter) {
	var texts []string
	for _, envelope := range batch {
		message = takeIn(tx, envelope)
		texts = append(texts, message.Text)
	}
	message.Text = strings.Join(texts, "\n\n")
	child.Phase, child.TurnSeq = store.Running, batch[0].EventSeq
	tx.Save(child)
	return message
}

// giveBack returns to the mailbox a batch that the runtime never accepted. It
// is held, unless a send that followed an interrupt is waiting behind it.
func giveBack(tx *store.Tx, child *store.Child, batch []*store.Message) {
	state := store.Held
	if child.Interrupted && slices.ContainsFunc(tx.Pending(child.ID), func(m *store.Message) bool { return m.Kind == kindMessage && m.State == store.Waiting }) {
		state = store.Waiting
	} else {
		hold(tx, child)
	}
	for _, envelope := range batch {
		tx.Retract(envelope.EventSeq)
		returned := *envelope // The transaction may be run again.
		returned.EventSeq = 0
		tx.Mark(&returned, state)
	}
}

// hold keeps all that has been accepted so far for the next send or resume. An
// offered message can still be taken by the running turn.
func hold(tx *store.Tx, child *store.Child) {
	tx.MarkAll(child.ID, store.Waiting, store.Held)
	tx.MarkAll(child.ID, store.Offered, store.Held)
}

// endTurn records a result. Steering that the turn did not take waits again.
func endTurn(tx *store.Tx, child *store.Child, result driver.Result) {
	tx.MarkAll(child.ID, store.Offered, store.Waiting)
	tx.DropQuestions(child.ID)
	if result.Failure == driver.FailureCrash {
		// Someone must look at the cut turn's effects before more work is done.
		hold(tx, child)
	}
	if result.StopReason == driver.Aborted {
		_, says := overspent(tx, child)
		result.Diagnostic = cmp.Or(says, result.Diagnostic)
	}
	if modeOf(child) == task.Workflow {
		result.Usage = spentBelow(tx, child)
	}
	child.ResultSeq = record(tx, child.ID, driver.Event{Type: driver.EventResult, Result: &result})
	child.Phase, child.StopReason, child.Interrupted, child.Blocked = store.Idle, string(result.StopReason), false, false
	tx.Save(child)
	if modeOf(child) == task.OneShot {
		stop(tx, child)
	}
}

// failTurn records a turn that could not begin, and holds back its message.
func failTurn(tx *store.Tx, child *store.Child, outcome driver.Outcome) {
	hold(tx, child)
	result := transcript.NewResult(childOf(child))
	result.Outcome = outcome
	endTurn(tx, child, result)
}

// interrupt asks the owner to end the running turn, or to call off the resume that
// is about to bring one.
func interrupt(tx *store.Tx, child *store.Child) {
	if child.Phase == store.Settled {
		return
	}
	hold(tx, child)
	child.Stopping = child.Stopping || child.Phase == store.Starting && modeOf(child) != task.ChatMode
	child.Interrupted = child.Phase == store.Running
	tx.Save(child)
}

// stop closes a subtree to new work and interrupts all of it. As no child settles
// before its own children, the runtimes then end children first.
func stop(tx *store.Tx, top *store.Child) (live []*store.Child) {
	for _, child := range append(tx.Descendants(top.ID), top) {
		if child.Phase == store.Settled {
			continue
		}
		if leavesWork(tx, child) {
			endTurn(tx, child, cutResult(tx, child, driver.Outcome{StopReason: driver.Aborted, Diagnostic: "It was stopped between two turns."}))
		}
		child.Stopping = true
		interrupt(tx, child)
		live = append(live, child)
	}
	return live
}

// finished reports whether an idle child has nothing left to do or wait for.
func finished(tx *store.Tx, child *store.Child) bool {
	return len(nextBatch(tx, child)) == 0 && len(tx.LiveUnder(child.ID)) == 0
}

// leavesWork reports whether the end of an idle child would cut its work short,
// so that the result of its last turn must not stand as its outcome.
func leavesWork(tx *store.Tx, child *store.Child) bool {
	return child.Phase == store.Idle && modeOf(child) == task.Continuable && !child.Stopping && (!hasResult(child) || !finished(tx, child))
}

// hasResult reports whether a turn has ended since the child was opened.
func hasResult(child *store.Child) bool { return child.ResultSeq > child.TurnSeq }

// settle ends an activation whose runtime is gone, and tells the parent.
func settle(tx *store.Tx, child *store.Child) {
	isChild := modeOf(child) != task.ChatMode
	if isChild && !hasResult(child) {
		// The result of an earlier activation must not pass for this one's.
		failTurn(tx, child, driver.Outcome{StopReason: driver.Aborted, Diagnostic: "It was interrupted before a turn began. Its messages wait for the next send or resume."})
	}
	record(tx, child.ID, driver.Event{Type: driver.EventEnd})
	if d, _ := descriptorOf(child); isChild && !d.Scripted {
		postUp(tx, child, store.Message{Kind: kindNotice}, driver.Message{Text: noticeText(tx, child)})
	}
	vacate(tx, child)
}

func vacate(tx *store.Tx, child *store.Child) {
	now := nowMs()
	child.SpentMs += max(0, now-child.SinceMs)
	child.Phase, child.Activation, child.SinceMs, child.Stopping = store.Settled, "", now, false
	tx.Save(child)
}

// bury ends the activation of an owner that died. Work that it left undone makes
// the outcome a crash; a turn that had ended keeps its result. fate says what
// became of the owner.
func bury(tx *store.Tx, child *store.Child, fate string) {
	switch {
	case !child.Published || child.Phase == store.Starting:
		abandon(tx, child)
		return
	case child.Phase == store.Running:
		crashTurn(tx, child, fate)
	case leavesWork(tx, child):
		endTurn(tx, child, cutResult(tx, child, driver.Failed(driver.FailureCrash, "The gateway process that ran this child %s between two turns.", fate)))
	}
	settle(tx, child)
}

func nowMs() int64 { return time.Now().UnixMilli() }
