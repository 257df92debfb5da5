package claudecode

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

//go:embed sidecar.mjs
var sidecarSource []byte

// saveTimeout bounds the wait for an idle Claude Code to save and exit.
const saveTimeout = 3 * time.Second

var errNoTurn = errors.New("the turn has ended")

// A session is the connection to one sidecar.
type session struct {
	spec         driver.Spec
	conn         *wire.Conn
	tools        *tunnel
	choices      driver.Choices
	commands     []driver.SlashCommand
	conversation driver.Conversation
	user         userSettings
	fenced       bool // As in its plan.

	mu      sync.Mutex
	turn    *turn          // Nil between turns.
	opening []driver.Event // For the first turn that Claude Code begins.
	meter   meter
	drained bool // Claude Code has gone, and the sidecar has passed on all that it said.
}

func open(ctx context.Context, spec driver.Spec, argv []string, plan *plan) (driver.Session, error) {
	// The user's options are meant for their own programs, and may load files of the workspace.
	stream, err := spec.Launch(argv, "NODE_OPTIONS=")
	if err != nil {
		return nil, err
	}
	s := &session{spec: spec, fenced: plan.fenced()}
	s.user, _ = readUserSettings(spec.Env) // The plan has read them.
	s.tools = newTunnel(func(ctx context.Context, message json.RawMessage) error { return s.conn.Notify(ctx, "mcp", message) })
	s.conn = wire.Connect(stream, wire.Handler{Notify: s.onNotification, Request: s.onRequest})
	if err := s.start(ctx, plan); err != nil {
		_ = s.disconnect() // The first error is the cause.
		return nil, err
	}
	return s, nil
}

func (s *session) start(ctx context.Context, plan *plan) error {
	server := mcpserve.NewServer(s.reportingTools())
	server.AddReceivingMiddleware(repeatingInitialize, namingCalls)
	if _, err := server.Connect(context.WithoutCancel(ctx), s.tools, nil); err != nil {
		return err
	}
	var got setup
	if err := s.conn.Call(ctx, "start", plan, &got); err != nil {
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			return errors.New(refusal.Message)
		}
		return fmt.Errorf("starting Claude Code: %w", err)
	}
	if err := plan.check(s.spec, got); err != nil {
		return err
	}
	s.choices, s.commands = got.choices(), got.commands(s.spec)
	// Claude Code's totals carry over a resume and a fork.
	var before struct {
		Session struct {
			Models totals `json:"model_usage"`
		}
	}
	known := plan.Options.Resume == "" || s.conn.Call(ctx, "usage", nil, &before) == nil

	s.mu.Lock()
	defer s.mu.Unlock()
	s.meter = meter{last: before.Session.Models, known: known}
	s.conversation = plan.conversation(s.spec, got)
	s.opening = []driver.Event{{Type: driver.EventSession, Conversation: new(s.conversation)}}
	for _, notice := range plan.notices {
		s.opening = append(s.opening, driver.Event{Type: driver.EventNotice, Text: notice})
	}
	return nil
}

// Turn lasts until Claude Code has finished with every message that it was
// given. So a steer that comes too late to join the model's work, and gets a run
// of its own, is still a part of this turn.
func (s *session) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	return s.run(ctx, message, false, emit)
}

func (s *session) run(ctx context.Context, message driver.Message, isCommand bool, emit func(driver.Event)) (driver.Outcome, error) {
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := newTurn(ctx, s.spec.Workspace, emit)
	prompt := t.prompt(message)
	if t.isCommand = isCommand; isCommand {
		delete(prompt, verbatimKey)
	}
	s.setTurn(t)
	defer s.setTurn(nil)

	// The session stays usable only if no exchange is left half done. Close ends a stuck one.
	steady := context.WithoutCancel(ctx)
	if err := s.conn.Notify(steady, "prompt", prompt); err != nil {
		return driver.Outcome{}, err
	}
	cancelled := ctx.Done()
	var moved <-chan struct{}
	for {
		select {
		case <-t.done:
			return s.user.advise(t.ending()), nil
		case <-s.conn.Done():
			select {
			case <-t.done:
				return s.user.advise(t.ending()), nil
			default:
				if ctx.Err() == nil && s.mayHaveBegunUnheard(t, message.ID) {
					emit(driver.Event{Type: driver.EventMessage, ID: message.ID})
				}
				return driver.Outcome{}, s.conn.Err()
			}
		case <-cancelled:
			cancelled, moved = nil, t.moved
		case <-moved:
		}
		// An interrupt would overtake a message on its way, which would then run.
		if s.inTransit(t) {
			continue
		}
		moved = nil
		if err := s.conn.Call(steady, "interrupt", nil, nil); err != nil {
			return driver.Outcome{}, err
		}
	}
}

// mayHaveBegunUnheard reports whether a message must not pass for unsent, as the sidecar has died
// first. Claude Code outlives it for a moment, and saves the message or even acts on it.
// A conversation that was never reported is not resumed, so nothing is repeated in that.
func (s *session) mayHaveBegunUnheard(t *turn, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range t.unfinished {
		if message.messageID == id && message.state != "started" {
			return !s.drained && (s.spec.Resume != nil || s.opening == nil)
		}
	}
	return false
}

func (s *session) inTransit(t *turn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range t.unfinished {
		if message.state == "" {
			return true
		}
	}
	return false
}

func (s *session) setTurn(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = t
}

func (s *session) Steer(ctx context.Context, message driver.Message) error {
	s.mu.Lock()
	if s.turn == nil || s.turn.ctx.Err() != nil {
		s.mu.Unlock()
		return errNoTurn
	}
	prompt := s.turn.prompt(message)
	s.mu.Unlock()
	// The turn now waits for this message, so it must be sent.
	return s.conn.Notify(context.WithoutCancel(ctx), "prompt", prompt)
}

// verbatimKey marks a message in which Claude Code is to act on no /command and no @file.
const verbatimKey = "client_composed"

// prompt makes the turn wait for message, and returns it as an SDKUserMessage.
func (t *turn) prompt(message driver.Message) object {
	// A withdrawn message may be sent again, and Claude Code drops a repeated uuid.
	id := uuid.NewString()
	t.unfinished[id] = &pending{messageID: message.ID}
	var blocks []object
	for _, image := range message.Images {
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": image.MediaType, "data": image.Data}})
	}
	if strings.TrimSpace(message.Text) != "" {
		blocks = append(blocks, object{"type": "text", "text": message.Text})
	}
	return object{"type": "user", "uuid": id, "parent_tool_use_id": nil, verbatimKey: true, "message": object{"role": "user", "content": blocks}}
}

func (s *session) Close() error {
	s.mu.Lock()
	idle := s.turn == nil
	s.mu.Unlock()
	if idle {
		ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
		defer cancel()
		if s.conn.Notify(ctx, "end", nil) == nil {
			select {
			case <-s.conn.Done():
			case <-ctx.Done():
			}
		}
	}
	return s.disconnect()
}

func (s *session) disconnect() error { return errors.Join(s.tools.Close(), s.conn.Close()) }

func (s *session) onNotification(method string, params json.RawMessage) {
	switch method {
	case "mcp":
		s.tools.deliver(params)
	case "message":
		s.onMessage(decodeMessage(params))
	case "drained":
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drained = true
	}
}

func (s *session) onMessage(m *sdkMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.turn
	if t == nil {
		return
	}
	switch {
	case m.Type == "command_lifecycle" && m.State == "started":
		for _, event := range s.opening {
			t.emit(event)
		}
		s.opening = nil
	case m.Agent == "" && m.Event.Type == "message_start":
		s.meter.response = m.Event.Message.Usage
	case m.Agent == "" && m.Event.Type == "message_delta":
		t.emit(driver.Event{Type: driver.EventUsage, Usage: new(s.meter.count(m.Event.Usage))})
	case m.Type == "result":
		t.emit(driver.Event{Type: driver.EventUsage, Usage: new(s.meter.advance(m.ModelUsage)), Context: t.window.use(m.ModelUsage)})
	}
	t.take(m)
	if len(t.unfinished) == 0 && !t.running {
		s.markEnd(t)
		s.turn = nil
		close(t.done)
	}
}

func (s *session) onRequest(_ context.Context, method string, params json.RawMessage) (any, error) {
	if method != "permit" {
		return nil, wire.ErrUnknownMethod
	}
	var q question
	if err := json.Unmarshal(params, &q); err != nil {
		return nil, err
	}
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t == nil {
		return denial(errNoTurn.Error()), nil
	}
	q.fenced = s.fenced
	return q.answer(t.ctx, s.spec), nil
}
