package codex

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// object is a JSON object to send.
type object = map[string]any

// A session is one app-server process and its one thread.
type session struct {
	// These are fixed once open returns.
	spec         driver.Spec
	project      project
	proof        sandbox.Proof // that the sandbox works, so that it need not be tried
	conn         *wire.Conn
	conversation driver.Conversation
	permission   object     // the sandbox parameters of every turn
	strict       *schema    // spec.Schema for strict mode, if it has such a form
	noLogin      loginError // why there is no thread, if there is none

	reverting sync.Once

	mu             sync.Mutex
	turn           *turn    // nil between turns
	notices        []string // each one so far, as Codex repeats itself
	noticesSent    int
	announced      bool // the conversation has been reported
	configWarnings []string
	tokens         map[string]tokens // each thread's running total, once known
	agents         map[string]string // each sub-agent's running turn, or ""
	unconfined     []string          // the items of approved commands that still run
	limitResets    time.Time         // when the last exhausted usage window ends
}

var errNoTurn = errors.New("no turn is running")

func (s *session) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	return s.run(ctx, message.ID, emit, func(ctx context.Context) error {
		params := s.input(message)
		maps.Copy(params, s.permission)
		if s.strict != nil {
			params["outputSchema"] = s.strict
		}
		return s.conn.Call(ctx, "turn/start", params, nil)
	})
}

// run follows the turn that start has Codex begin.
func (s *session) run(ctx context.Context, messageID string, emit func(driver.Event), start func(context.Context) error) (driver.Outcome, error) {
	if s.noLogin != "" {
		emit(driver.Event{Type: driver.EventMessage, ID: messageID})
		return driver.Failed(driver.FailureAuth, "%v", s.noLogin), nil
	}
	if s.spec.Resume != nil {
		s.reverting.Do(func() { s.revertUnacknowledged(context.WithoutCancel(ctx), messageID) })
	}
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	t := s.begin(ctx, messageID, emit)
	defer s.finish(t)

	// Giving up on this call would leave a turn running that nobody can name.
	if err := start(context.WithoutCancel(ctx)); err != nil {
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			return refusedTurn(refusal), nil
		}
		return driver.Outcome{}, err
	}
	outcome, err := s.await(ctx, t)
	s.stopAgents(ctx.Err() != nil)
	return outcome, err
}

func (s *session) Steer(ctx context.Context, message driver.Message) error {
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t == nil || !t.started.isSet() {
		return errNoTurn
	}
	params := s.input(message)
	params["expectedTurnId"] = t.id
	return s.conn.Call(ctx, "turn/steer", params, nil)
}

func (s *session) Close() error { return s.conn.Close() }

// input returns the parameters that carry a message. Codex repeats the ID when
// the message enters the conversation.
func (s *session) input(message driver.Message) object {
	parts := []object{{"type": "text", "text": message.Text}}
	for _, image := range message.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, object{"type": "image", "url": url})
	}
	return object{"threadId": s.conversation.ID, "clientUserMessageId": message.ID, "input": parts}
}

func (s *session) begin(ctx context.Context, messageID string, emit func(driver.Event)) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = newTurn(ctx, messageID, emit)
	if !s.announced {
		s.announced = true
		emit(driver.Event{Type: driver.EventSession, Conversation: new(s.conversation)})
	}
	s.sendNotices()
	return s.turn
}

func (s *session) finish(t *turn) {
	t.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	t.closeCalls()
	s.markEnd(t)
	s.turn = nil
}

// notice reports text once, in this turn or the next. The caller holds mu.
func (s *session) notice(text string) {
	if !slices.Contains(s.notices, text) {
		s.notices = append(s.notices, text)
		s.sendNotices()
	}
}

func (s *session) sendNotices() {
	for ; s.turn != nil && s.noticesSent < len(s.notices); s.noticesSent++ {
		s.turn.emit(driver.Event{Type: driver.EventNotice, Text: s.notices[s.noticesSent]})
	}
}
