package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A turn is one message's run on one provider: its deadlines, its events and its verdict.
type turn struct {
	*setup
	child    string
	journal  *ledger.Journal
	observer *Observer // may be nil
	form     form
	recheck  *ledger.Recheck // nil once it has been taken up; for the activation's goroutine
	limited  time.Duration   // how long it has waited for quota; for that goroutine too
	ctx      context.Context
	cancel   context.CancelCauseFunc

	commandID string       // that of the message, if it is a command
	own       *ChatCommand // nil unless that is the gateway's

	// heldSince is when the provider's goroutine took mu, or nil.
	heldSince atomic.Pointer[time.Time]

	mu       sync.Mutex
	over     bool
	begun    bool // the runtime has accepted the message
	acted    bool // running it again could repeat an effect
	widened  bool // a person has let it go beyond its permission
	sum      transcript.Tally
	piece    driver.Event   // the last piece of the message being streamed
	stream   environ.Stream // masks that message
	awaiting string         // the id of the message that the runtime is to accept
	accepted chan struct{}  // closed once it has
	starting *deadline
	silence  *deadline
	checking bool // the verify command is running
	blocked  int  // calls that are waiting for children or a person

	obstacles []driver.Obstacle
	quota     []driver.QuotaWindow // as it was last saved
}

// A report is how a turn went.
type report struct {
	driver.Result
	accepted bool  // the runtime had the message
	acted    bool  // running it again could repeat an effect
	widened  bool  // a person has let it go beyond its permission
	failure  error // why it was cut short, if it was
}

// attempt runs the message on the open runtime.
func (r *Runner) attempt(asker context.Context, taken *ledger.Turn, prompt *Prompt) report {
	began := time.Now()
	t := &turn{
		setup: r.setup, child: r.child.ID, journal: r.config.Journal, observer: prompt.Observer, own: prompt.own, form: r.form, recheck: taken.Recheck,
		stream: environ.Stream{Masker: r.setup.secrets},
	}
	var handed []driver.Handover
	if seed := r.setup.Seed; seed != nil {
		handed = seed.Handed
	}
	message := taken.Message
	if prompt.command {
		t.commandID = message.ID
	} else {
		message.Text = r.setup.Seed.Preface() + r.setup.Preface + message.Text + t.reminder()
		r.setup.Seed, r.setup.Preface = nil, ""
	}
	t.ctx, t.cancel = r.interruptible(asker)
	defer t.cancel(nil)
	defer t.startDeadlines()()
	r.turn.Store(t)
	defer r.turn.Store(nil)

	for _, notice := range r.notices {
		t.emit(driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: notice})
	}
	r.notices = nil

	outcome, verification, err := r.verified(t, message)
	// A turn that completes although it was told to end has still completed.
	// Otherwise, what ended it says more than what the provider made of that.
	var failure error
	if cause := context.Cause(t.ctx); err != nil || outcome.StopReason != driver.Completed || errors.Is(cause, wire.ErrProtocol) {
		failure = cmp.Or(cause, err)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.endStreamLocked()
	t.over = true
	result := t.sum.Complete(transcript.NewResult(r.child), t.conclude(outcome, failure), time.Since(began))
	result.Verification, result.Obstacles, result.Handed = verification, t.obstacles, handed
	if result.Structured != nil && !t.sum.Answered() {
		result.Output = string(result.Structured)
	}
	return report{Result: result, accepted: t.begun, acted: t.acted, widened: t.widened, failure: failure}
}

// say records the gateway's own words to the model, and returns them as a message.
func (t *turn) say(words string) driver.Message {
	message := driver.Message{ID: uuid.NewString(), Text: text.Mark + " " + words}
	t.whileRunning(func() {
		t.noteLocked(driver.Event{Type: driver.EventMessage, ID: message.ID, From: transcript.FromGateway, Text: message.Text})
		t.journal.Flush()
	})
	return message
}

// exchange is one Session.Turn. After an error the runtime is closed.
func (r *Runner) exchange(t *turn, message driver.Message) (driver.Outcome, error) {
	accepted, starting := make(chan struct{}), t.startDeadline(t.cancel, t.heldUp)
	defer starting.stop()
	t.mu.Lock()
	t.awaiting, t.accepted, t.starting = message.ID, accepted, starting
	t.mu.Unlock()
	if t.recheck != nil {
		return t.repeatAnswer(message), nil
	}

	open := r.runtime
	play := t.playFor(open.session, message)
	stopSteering := t.steer(open.session, accepted)
	outcome, err := patiently(t.ctx, t.grace(), func() (driver.Outcome, error) { return play(t.ctx, message, t.emit) })
	if err = cmp.Or(stopSteering(), err); err == nil {
		open.used = true
		if t.ctx.Err() == nil || outcome.StopReason == driver.Completed {
			t.whileRunning(t.acceptLocked) // To answer is to accept.
		}
		if outcome.Failure == driver.FailureAuth && t.isChat() && t.Persists() {
			r.Close() // It would go on with the login that it read at its start.
		}
		return outcome, nil
	}
	r.Close()
	// A runtime that died while it was idle has done nothing with the message.
	if !isClosed(accepted) && open.used && t.ctx.Err() == nil && t.Persists() && r.Open(t.ctx) == nil {
		return r.exchange(t, message)
	}
	if t.Description.Remote != nil {
		return outcome, err // It names the machine, and what became of it.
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
func (s *setup) conclude(outcome driver.Outcome, failure error) driver.Outcome {
	_, timedOut := errors.AsType[timeoutError](failure)
	switch {
	case failure == nil:
	case timedOut:
		outcome = driver.Failed(driver.FailureTimeout, "%v", failure)
	case isOrdered(failure):
		outcome = driver.Outcome{StopReason: driver.Aborted}
	case errors.Is(failure, wire.ErrProtocol):
		outcome = driver.Failed(driver.FailureProtocol, "%v", failure)
	default:
		outcome = driver.Failed(cmp.Or(outcome.Failure, driver.FailureCrash), "%s", fault.Message(failure))
	}
	outcome.Diagnostic = s.secrets.Replace(outcome.Diagnostic)
	return fault.Explain(outcome, s.Request.Mode)
}

// isOrdered reports whether work ended because someone wanted that, and not by a fault.
func isOrdered(cause error) bool {
	return errors.Is(cause, ledger.ErrStopped) || errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded)
}
