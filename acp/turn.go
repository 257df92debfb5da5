package acp

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// acceptGrace is how long a prompt must stand unrefused to count as accepted,
	// if the model stays silent. ACP has no receipt.
	acceptGrace = time.Second
	// repeatInterval spaces the cancels and steers that may have come too early.
	repeatInterval = 250 * time.Millisecond
	// steerGrace is how long after its turn a steer may be answered.
	steerGrace = 2 * time.Second
	// maxNudges bounds how often one turn is taken up again after a denial.
	maxNudges = 2
	// maxAttempts bounds OpenCode's messages in a row with no call between them.
	maxAttempts = 8
)

const nudge = "That request was denied. Do not retry it or work around it. Do what you can without it, and say in your answer what was denied."

var errCommandsLeft = errors.New("the agent left a command running after the cancel")

// A haltError cancels a turn whose agent is to be ended, not asked to stop.
type haltError struct {
	failure driver.Failure
	cause   string
}

func (e haltError) Error() string { return e.cause }

// A turn is the state of one call of Turn, guarded by the session's mu.
type turn struct {
	// ctx bounds the agent's requests.
	ctx       context.Context
	cancel    context.CancelCauseFunc
	emit      func(driver.Event)
	messageID string
	confined  *confinement

	calls     map[string]*toolCall // those in progress
	callBytes int
	pending   []*toolCall                // those of calls that came after the last text
	closed    map[[sha256.Size]byte]bool // by the digest of their ids
	denied    bool                       // a request was denied, and the model has not spoken since
	// uncounted is set while no usage has followed the model's text.
	uncounted bool
	// restart goes into message ids, and changes when the agent takes back its text.
	restart string
	// attempts counts the messages since the last call, of which latest is one.
	attempts int
	latest   string
	// failing is set once the agent has hinted at a failure. The text that
	// follows is its complaint, not the model's answer.
	failing   bool
	complaint strings.Builder
}

func newTurn(ctx context.Context, messageID string, emit func(driver.Event)) *turn {
	ctx, cancel := context.WithCancelCause(ctx)
	return &turn{ctx: ctx, cancel: cancel, emit: emit, messageID: messageID, calls: map[string]*toolCall{}, closed: map[[sha256.Size]byte]bool{}}
}

func (t *turn) accept() { t.emit(driver.Event{Type: driver.EventMessage, ID: t.messageID}) }

func (t *turn) halted() (haltError, bool) { return errors.AsType[haltError](context.Cause(t.ctx)) }

func (s *session) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	// The agent may have left its mode during the last turn.
	if err := s.chooseMode(ctx); ctx.Err() != nil || err != nil {
		return driver.Outcome{StopReason: driver.Aborted}, err
	}
	t := s.begin(ctx, message.ID, emit)
	defer s.finish(t)

	outcome, err := s.prompt(t, s.request(s.preamble, message))
	s.preamble = ""
	for range maxNudges {
		if err != nil || !s.stoppedByDenial(t, outcome) {
			break
		}
		emit(driver.Event{Type: driver.EventNotice, Text: "The agent stopped at the denial, and was asked to go on without it."})
		outcome, err = s.prompt(t, s.request("", driver.Message{Text: nudge}))
	}
	if s.capture != nil {
		outcome.Structured = s.capture.Take()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch halt, halted := t.halted(); {
	case halted:
		return driver.Failed(halt.failure, "%s", halt.cause), halt
	case err == nil && ctx.Err() != nil && t.runsCommand():
		// Only the end of the process ends it. The next turn resumes.
		return outcome, errCommandsLeft
	case s.spec.Root && t.denied && outcome.StopReason == driver.Completed:
		return driver.Outcome{StopReason: driver.Aborted, Diagnostic: "The agent stopped at the denial."}, err
	case outcome.StopReason == driver.Completed:
		t.dropPending()
	}
	return outcome, err
}

// stoppedByDenial reports whether the agent has handed a denial back to its
// person, as several do, although a delegated child has none.
func (s *session) stoppedByDenial(t *turn, outcome driver.Outcome) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !t.denied || s.spec.Root || t.ctx.Err() != nil {
		return false
	}
	t.denied = false
	return outcome.StopReason == driver.Completed || outcome.StopReason == driver.Aborted
}

// prompt waits for the answer to one prompt, and asks for it early once the turn
// is cancelled. If the agent ignores that, the seam closes the session.
func (s *session) prompt(t *turn, request protocol.PromptRequest) (driver.Outcome, error) {
	lasting := context.WithoutCancel(t.ctx)
	var response protocol.PromptResponse
	answered := make(chan error, 1)
	go func() { answered <- s.conn.Call(lasting, protocol.MethodPrompt, request, &response) }()

	var again <-chan time.Time
	accepted, cancelled := time.After(acceptGrace), t.ctx.Done()
	for {
		select {
		case err := <-answered:
			if refusal, ok := errors.AsType[*wire.Error](err); ok || err == nil {
				return s.conclude(t, response, refusal), nil
			}
			return driver.Outcome{}, err
		case <-accepted:
			t.accept()
			continue
		case <-cancelled:
			if halt, halted := t.halted(); halted {
				return driver.Outcome{}, halt
			}
		case <-again:
		}
		// An agent drops a cancel that reaches it before its work has begun. If
		// this one cannot be sent, the prompt fails too.
		_ = s.conn.Notify(lasting, protocol.MethodCancel, protocol.SessionRef{SessionID: s.id})
		cancelled, again = nil, time.After(repeatInterval)
	}
}

// conclude reads the answer to a prompt, which is a refusal if that is not nil.
func (s *session) conclude(t *turn, response protocol.PromptResponse, refusal *wire.Error) driver.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.ctx.Err() == nil {
		t.accept()
	}
	if response.Usage != nil && *response.Usage != (protocol.Usage{}) { // Zeros stand for unknown.
		t.emit(driver.Event{Type: driver.EventUsage, Usage: usageOf(*response.Usage)})
	}
	switch {
	case t.ctx.Err() != nil:
		// Some agents call a cancelled turn ended, or failed.
		return driver.Outcome{StopReason: driver.Aborted}
	case refusal != nil:
		return s.refused(refusal)
	case t.failing:
		return s.diagnose(0, "", t.complaint.String())
	case t.uncounted && response.StopReason == protocol.StopEndTurn && s.handshake.AgentInfo.Name == "gemini-cli":
		// It ends a broken stream like a whole one, but counts only a whole one.
		return driver.Failed(driver.FailureModel, "The model's answer broke off before its end")
	}
	return stopped(response.StopReason)
}

func usageOf(reported protocol.Usage) *driver.Usage {
	input := reported.InputTokens
	for _, cached := range []*int64{reported.CachedReadTokens, reported.CachedWriteTokens} {
		if cached != nil {
			input += *cached
		}
	}
	// Some agents count the cached tokens as input already, which their total shows.
	if reported.TotalTokens > 0 && input+reported.OutputTokens > reported.TotalTokens {
		input = reported.InputTokens
	}
	return &driver.Usage{InputTokens: &input, CachedInputTokens: reported.CachedReadTokens, OutputTokens: &reported.OutputTokens}
}
