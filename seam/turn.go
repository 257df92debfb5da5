package seam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// A turn is one message's run: its deadlines, its events and its verdict.
type turn struct {
	a       *activation
	ctx     context.Context
	cancel  context.CancelCauseFunc
	observe func(Event) // may be nil

	// These may be read once run has returned.
	begun   bool  // the runtime accepted the message
	acted   bool  // running it again could repeat an effect
	failure error // why the turn was cut short, if it was

	mu       sync.Mutex
	over     bool
	sum      tally
	piece    Event          // the last piece of the message being streamed
	stream   environ.Stream // masks that message
	awaiting string         // the id of the message that the runtime is to accept
	accepted chan struct{}  // closed once it has
	starting *time.Timer
	silence  *time.Timer
	blocked  int // calls that are waiting for children or a person
}

func (a *activation) newTurn() *turn {
	t := &turn{a: a, stream: environ.Stream{Masker: a.secrets}}
	t.ctx, t.cancel = a.interruptible()
	return t
}

func (t *turn) run(message Message) Result {
	began := time.Now()
	defer t.cancel(nil)
	defer t.startDeadlines()()
	t.a.turn.Store(t)
	defer t.a.turn.Store(nil)

	outcome, err := t.answer(message)
	// A turn that completes although it was told to end has still completed.
	// Otherwise, what ended it says more than what the provider made of that.
	cause := context.Cause(t.ctx)
	if err != nil || outcome.StopReason != Completed || errors.Is(cause, wire.ErrProtocol) {
		t.failure = cmp.Or(cause, err)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.endStream()
	t.over = true
	result := t.sum.result(t.a.child, t.a.conclude(outcome, t.failure), time.Since(began))
	if result.Structured != nil && !t.sum.answered {
		result.Output = string(result.Structured)
	}
	return result
}

// answer gets an answer that fits the schema, if there is one, with one repair.
func (t *turn) answer(message Message) (Outcome, error) {
	schema := t.a.plan.schema
	for repaired := false; ; repaired = true {
		outcome, err := t.exchange(message)
		t.mu.Lock()
		t.endStream()
		answered, text := t.sum.answered, t.sum.output()
		t.mu.Unlock()
		if schema == nil {
			outcome.Structured = nil
		}
		switch {
		case err != nil, outcome.StopReason != Completed:
			return outcome, err
		case !answered && outcome.Structured == nil && !t.a.isChat():
			return Failed(FailureEmpty, "The model ended its turn with no answer."), nil
		case schema == nil:
			return outcome, nil
		case outcome.Structured != nil:
			text = t.a.secrets.Replace(string(outcome.Structured))
		}
		var miss error
		if outcome.Structured, miss = schema.Accept(t.ctx, []byte(text)); miss == nil {
			return outcome, nil
		}
		if repaired || t.ctx.Err() != nil {
			return Failed(FailureSchema, "The answer still missed the schema after one repair: %v", miss), nil
		}
		message = Message{ID: uuid.NewString(), Text: fmt.Sprintf("%s Your answer does not match the required JSON Schema: %s.\n\nAnswer again, with only a JSON object that matches it:\n%s",
			gatewayMark, clip(miss.Error(), maxDiagnostic), t.a.plan.Request.Schema)}
		t.mu.Lock()
		t.note(Event{Type: EventMessage, ID: message.ID, From: fromGateway, Text: message.Text})
		t.mu.Unlock()
	}
}

// exchange is one Session.Turn. After an error the runtime is closed.
func (t *turn) exchange(message Message) (Outcome, error) {
	a, accepted := t.a, make(chan struct{})
	t.mu.Lock()
	t.awaiting, t.accepted, t.starting = message.ID, accepted, a.startDeadline(t.cancel)
	defer t.starting.Stop()
	t.mu.Unlock()

	r := a.runtime
	stopSteering := t.steer(r.session, accepted)
	outcome, err := patiently(t.ctx, func() (Outcome, error) { return r.session.Turn(t.ctx, message, t.emit) })
	if err = cmp.Or(stopSteering(), err); err == nil {
		r.used = true
		if t.ctx.Err() == nil || outcome.StopReason == Completed {
			t.emit(Event{Type: EventMessage, ID: message.ID}) // To answer is to accept.
		}
		if outcome.Failure == FailureAuth && a.isChat() && a.plan.persists() {
			a.closeRuntime() // It would go on with the login that it read at its start.
		}
		return outcome, nil
	}
	a.closeRuntime()
	// A runtime that died while it was idle has done nothing with the message.
	if !isClosed(accepted) && r.used && t.ctx.Err() == nil && a.plan.persists() && a.openRuntime(t.ctx) == nil {
		return t.exchange(message)
	}
	return outcome, fmt.Errorf("the runtime ended unexpectedly: %w", err)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// conclude returns the final outcome of a turn that failure, unless nil, cut short.
func (a *activation) conclude(outcome Outcome, failure error) Outcome {
	_, timedOut := errors.AsType[timeoutError](failure)
	switch {
	case failure == nil:
	case timedOut:
		outcome = Failed(FailureTimeout, "%v", failure)
	case errors.Is(failure, errInterrupted), errors.Is(failure, context.Canceled), errors.Is(failure, context.DeadlineExceeded):
		outcome = Outcome{StopReason: Aborted}
	case errors.Is(failure, wire.ErrProtocol):
		outcome = Failed(FailureProtocol, "%v", failure)
	default:
		outcome = Failed(cmp.Or(outcome.Failure, FailureCrash), "%s", messageOf(failure))
	}
	outcome.Diagnostic = a.secrets.Replace(outcome.Diagnostic)
	return explain(outcome, a.plan.Request.Mode)
}
