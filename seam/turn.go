package seam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/store"
	"github.com/dsh-gateway/dsh-gateway/internal/wire"
)

// maxAnswer bounds one assistant message, in bytes.
const maxAnswer = 32 << 20

// A turn is one message's run: its deadlines, its events and its verdict.
type turn struct {
	*activation
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	over     bool
	sum      tally
	awaiting string        // the id of the message that the runtime is to accept
	accepted chan struct{} // closed once it has
	starting *time.Timer
	silence  *time.Timer
	blocked  int // calls that are waiting for children or a person
}

// A timeoutError is the cause of a turn that ran out of time.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }

func deadline(limit time.Duration, cancel context.CancelCauseFunc, format string) *time.Timer {
	return time.AfterFunc(limit, func() { cancel(timeoutError(fmt.Sprintf(format, limit))) })
}

// runTurn returns an error only if a new child's runtime never accepted the
// message, so that the start must be undone.
func (a *activation) runTurn(message Message) (Result, error) {
	began := time.Now()
	t := &turn{activation: a}
	t.ctx, t.cancel = a.interruptible()
	defer t.cancel(nil)
	t.silence = deadline(t.silenceLimit(), t.cancel, "the runtime was silent for %v (silenceTimeout)")
	defer t.silence.Stop()
	if timeout := a.plan.Request.Timeout; timeout > 0 {
		defer deadline(timeout, t.cancel, "the turn ran past its timeout of %v").Stop()
	}
	a.turn.Store(t)
	defer a.turn.Store(nil)

	outcome, err := t.answer(message)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over = true; !a.published {
		return Result{}, cmp.Or(err, context.Cause(t.ctx))
	}
	result := t.sum.result(a.child, a.conclude(outcome, err), time.Since(began))
	if result.Output = a.secrets.Replace(result.Output); result.Structured != nil && !t.sum.answered {
		result.Output = string(result.Structured)
	}
	return result, nil
}

func (t *turn) silenceLimit() time.Duration {
	return cmp.Or(t.plan.backend.SilenceTimeout, 15*time.Minute)
}

// answer gets an answer that fits the schema, if there is one, with one repair.
func (t *turn) answer(message Message) (Outcome, error) {
	for repaired := false; ; repaired = true {
		outcome, err := t.exchange(message)
		t.mu.Lock()
		answered, text := t.sum.answered, t.sum.output()
		t.mu.Unlock()
		schema := t.plan.schema
		if schema == nil {
			outcome.Structured = nil
		}
		switch {
		case err != nil, outcome.StopReason != Completed:
			return outcome, cmp.Or(context.Cause(t.ctx), err)
		case !answered && outcome.Structured == nil:
			return failed(FailureEmpty, "The model ended its turn with no answer."), context.Cause(t.ctx)
		case schema == nil:
			return outcome, nil
		case outcome.Structured != nil:
			text = string(outcome.Structured)
		}
		var miss error
		if outcome.Structured, miss = schema.accept([]byte(t.secrets.Replace(text))); miss == nil {
			return outcome, nil
		}
		if repaired || t.ctx.Err() != nil {
			return failed(FailureSchema, "The answer still missed the schema after one repair: %v", miss), context.Cause(t.ctx)
		}
		message = Message{ID: uuid.NewString(), Text: schema.repairPrompt(miss)}
		t.mu.Lock()
		t.note(Event{Type: EventMessage, ID: message.ID, From: fromGateway, Text: message.Text})
		t.mu.Unlock()
	}
}

// exchange is one Session.Turn. After an error the runtime is closed.
func (t *turn) exchange(message Message) (Outcome, error) {
	accepted := make(chan struct{})
	t.mu.Lock()
	t.awaiting, t.accepted, t.starting = message.ID, accepted, t.startDeadline(t.cancel)
	defer t.starting.Stop()
	t.mu.Unlock()

	r := t.runtime
	stopSteering := t.steer(r.session, accepted)
	outcome, err := patiently(t.ctx, func() (Outcome, error) { return r.session.Turn(t.ctx, message, t.emit) })
	if err = cmp.Or(stopSteering(), err); err == nil {
		if r.used = true; t.ctx.Err() == nil || outcome.StopReason == Completed {
			t.emit(Event{Type: EventMessage, ID: message.ID}) // To answer is to accept.
		}
		return outcome, nil
	}
	t.closeRuntime()
	select {
	case <-accepted:
	default:
		// A runtime that died while it was idle has done nothing with the message.
		if r.used && t.ctx.Err() == nil && t.plan.Request.Mode == Continuable && t.openRuntime() == nil {
			return t.exchange(message)
		}
	}
	return outcome, fmt.Errorf("the runtime ended unexpectedly: %w", err)
}

// conclude turns how a turn ended into its final outcome.
func (a *activation) conclude(outcome Outcome, err error) Outcome {
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case err == nil:
	case timedOut:
		outcome = failed(FailureTimeout, "%v", err)
	case errors.Is(err, errInterrupted), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		outcome = Outcome{StopReason: Aborted}
	case errors.Is(err, wire.ErrProtocol):
		outcome = failed(FailureProtocol, "%v", err)
	default:
		outcome = failed(cmp.Or(outcome.Failure, FailureCrash), "%s", messageOf(err))
	}
	outcome.Diagnostic = a.secrets.Replace(outcome.Diagnostic)
	return explain(outcome, a.plan.Request.Mode)
}

// emit takes one event from the provider.
func (t *turn) emit(event Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	if t.blocked == 0 {
		t.silence.Reset(t.silenceLimit())
	}
	switch event.Type {
	case EventMessage:
		if event.ID == t.awaiting {
			t.accept()
		} else {
			t.steered(event.ID)
		}
	case EventSession:
		t.saveConversation(scrubbed(event, t.secrets))
	case EventNotice, EventProgress:
		if event.Text != "" {
			t.note(event)
		}
	case EventText, EventThought, EventToolCall, EventToolResult, EventPlan, EventUsage, EventApproval:
		t.accept()
		t.note(event)
	}
}

// note adds an event to the tally and the transcript.
func (t *turn) note(event Event) {
	if event.Type == EventText && event.ID == t.sum.messageID && t.sum.message.Len() > maxAnswer {
		t.cancel(fmt.Errorf("%w: the answer is longer than %d MiB", wire.ErrProtocol, maxAnswer>>20))
		return
	}
	event = scrubbed(event, t.secrets)
	t.sum.add(event)
	t.events.add(event)
}

// accept records that the runtime has the message, which publishes a new child.
func (t *turn) accept() {
	select {
	case <-t.accepted:
		return
	default:
	}
	close(t.accepted)
	t.starting.Stop()
	if !t.published && t.events.update(publish) == nil {
		t.published = true
		t.reply(nil)
	}
}

func (t *turn) saveConversation(event Event) {
	if event.Conversation != nil {
		t.events.add(event)
		_ = t.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
			child.Conversation = encode(event.Conversation)
			tx.Save(child)
		})
	}
}

// block runs a call that waits for children or a person. The silence deadline
// pauses meanwhile, and the call's context ends with the turn. Outside a turn
// nothing is called.
func (t *turn) block(ctx context.Context, call func(context.Context)) {
	if t == nil || !t.addBlocked(1) {
		return
	}
	defer t.addBlocked(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	call(ctx)
}

func (t *turn) addBlocked(n int) (running bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || t.accepted == nil {
		return false
	}
	t.accept()
	if t.blocked += n; t.blocked > 0 {
		t.silence.Stop()
	} else {
		t.silence.Reset(t.silenceLimit())
	}
	_ = t.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
		child.Blocked = t.blocked > 0
		tx.Save(child)
	})
	return true
}
