package codex

import (
	"context"
	"errors"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// failureGrace is how long Codex has to end a turn after a final error.
	failureGrace = 2 * time.Second
	// recordGrace is how long an interrupt waits for Codex to record the turn's
	// message, which would otherwise be missing from the conversation.
	recordGrace = time.Second
)

// A turn is the state of one call of Turn, guarded by the session's mu.
type turn struct {
	// ctx bounds the work that Codex asks for, since it never cancels a request.
	ctx    context.Context
	cancel context.CancelFunc
	emit   func(driver.Event)

	messageID string
	id        string // Codex's name for the turn, fixed once started is set
	status    string
	err       turnError

	started, accepted, failing, ended latch

	streams map[string]*stream          // text and thought in progress, by item
	answer  *stream                     // the latest assistant message
	calls   map[string]*driver.ToolCall // calls in progress, by item
	changes map[string][]change         // what those calls would do to files

	commands []string           // the items of the commands that Codex has reported
	rawCalls map[string]rawCall // the model's calls for commands that have no output yet
}

func newTurn(ctx context.Context, messageID string, emit func(driver.Event)) *turn {
	ctx, cancel := context.WithCancel(ctx)
	return &turn{
		ctx: ctx, cancel: cancel, emit: emit, messageID: messageID,
		started: make(latch), accepted: make(latch), failing: make(latch), ended: make(latch),
		streams: map[string]*stream{}, calls: map[string]*driver.ToolCall{}, changes: map[string][]change{},
		rawCalls: map[string]rawCall{},
	}
}

// accept reports, once, that Codex has taken the turn's own message.
func (t *turn) accept() {
	if !t.accepted.isSet() {
		t.accepted.set()
		t.emit(driver.Event{Type: driver.EventMessage, ID: t.messageID})
	}
}

// await waits for the end of t, and brings it about when ctx is cancelled.
func (s *session) await(ctx context.Context, t *turn) (driver.Outcome, error) {
	var overdue <-chan time.Time
	cancelled, failing := ctx.Done(), t.failing
	for !t.ended.isSet() {
		select {
		case <-t.ended:
		case <-cancelled:
			cancelled = nil
			go s.interrupt(t)
		case <-failing:
			failing, overdue = nil, time.After(failureGrace)
		case <-overdue:
			return s.outcome(t), errors.New("codex did not end the failed turn")
		case <-s.conn.Done():
			if !t.ended.isSet() {
				return s.outcome(t), s.conn.Err()
			}
		}
	}
	if ctx.Err() != nil {
		// Commands outlive their turn, even an interrupted one.
		err := s.conn.Call(context.WithoutCancel(ctx), "thread/backgroundTerminals/clean", object{"threadId": s.conversation.ID}, nil)
		if err != nil {
			return s.outcome(t), err
		}
	}
	return s.outcome(t), nil
}

// interrupt asks Codex to end t. Before turn/started it would refuse, and run on.
func (s *session) interrupt(t *turn) {
	select {
	case <-t.started:
	case <-s.conn.Done():
		return
	}
	select {
	case <-t.accepted:
	case <-time.After(recordGrace):
	case <-s.conn.Done():
	}
	// It fails if the turn or the connection has ended, and await sees both.
	_ = s.conn.Call(context.Background(), "turn/interrupt", object{"threadId": s.conversation.ID, "turnId": t.id}, nil)
}

// outcome is empty if Codex has not said how t ends.
func (s *session) outcome(t *turn) driver.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t.status {
	case "":
		if !t.ended.isSet() {
			return driver.Outcome{}
		}
	case "completed":
		outcome := driver.Outcome{StopReason: driver.Completed}
		if s.strict != nil && t.answer != nil {
			outcome.Structured = s.strict.restore(t.answer.text.String())
		}
		return outcome
	case "interrupted":
		return driver.Outcome{StopReason: driver.Aborted, Diagnostic: t.err.Message}
	case "failed":
		outcome := t.err.outcome()
		if outcome.Failure == driver.FailureRateLimit && s.limitResets.After(time.Now()) {
			outcome.RetryAt = s.limitResets
		}
		return outcome
	}
	return driver.Failed(driver.FailureProtocol, "Codex ended the turn with the unknown status %q", t.status)
}

// refusedTurn explains an error reply to turn/start.
func refusedTurn(refusal *wire.Error) driver.Outcome {
	const inputTooLong = -32602
	if refusal.Code == inputTooLong {
		return driver.Failed(driver.FailureContext, "%s", refusal.Message)
	}
	return driver.Failed(driver.FailureProtocol, "Codex refused the turn: %s", refusal.Message)
}

// A latch is closed when something has happened. Only the read loop sets one.
type latch chan struct{}

func (l latch) set() {
	if !l.isSet() {
		close(l)
	}
}

func (l latch) isSet() bool {
	select {
	case <-l:
		return true
	default:
		return false
	}
}
