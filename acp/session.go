package acp

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/capture"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A session is one process of an agent and its one conversation.
type session struct {
	// These are fixed once Open returns.
	spec      driver.Spec
	row       Options
	preset    preset
	confined  *confinement // nil if the agent runs outside the sandbox
	command   []string
	conn      *wire.Conn
	handshake protocol.InitializeResponse
	id        string
	mode      string // the one that enforces spec.Permission, if any
	tools     []driver.Tool
	stopTools func()
	capture   *capture.Capture // nil without a schema

	// Only Turn uses these.
	preamble string // instructions that the first prompt has yet to carry
	reported driver.Conversation

	// steering is held while a steer awaits its answer.
	steering sync.Mutex

	mu      sync.Mutex
	turn    *turn // nil between turns
	options []protocol.ConfigOption
	modes   *protocol.Modes
	notices []string // those that came between turns
	state   resumeState
}

// resumeState is what a resumed session needs beyond its id.
type resumeState struct {
	// CostUSD is the agent's running total, as far as turns have reported it.
	CostUSD float64 `json:"costUSD"`
}

func (s *session) Close() (err error) {
	if s.conn != nil {
		err = s.conn.Close()
	}
	if s.stopTools != nil {
		s.stopTools()
	}
	s.confined.setAside() // For what was written after the last turn, with nobody left to tell.
	return err
}

func (s *session) begin(ctx context.Context, messageID string, emit func(driver.Event)) *turn {
	s.report(emit)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = newTurn(ctx, messageID, emit)
	s.turn.confined = s.confined
	for _, text := range s.notices {
		emit(driver.Event{Type: driver.EventNotice, Text: text})
	}
	s.notices = nil
	return s.turn
}

func (s *session) finish(t *turn) {
	t.cancel(nil)
	s.steering.Lock() // Whether a steer was taken in must be known before the turn ends.
	s.mu.Lock()
	t.closeCalls()
	s.turn = nil
	s.mu.Unlock()
	s.steering.Unlock()
	for _, text := range s.confined.setAside() {
		t.emit(driver.Event{Type: driver.EventNotice, Text: text})
	}
	s.report(t.emit)
}

// report emits the conversation if it has changed.
func (s *session) report(emit func(driver.Event)) {
	now := driver.Conversation{
		ID: s.id, Runtime: s.runtime(),
		Model: s.option(protocol.CategoryModel).Current, Effort: s.option(protocol.CategoryEffort).Current,
	}
	s.mu.Lock()
	if s.state != (resumeState{}) {
		now.State, _ = json.Marshal(s.state) // Its number came from JSON.
	}
	s.mu.Unlock()
	if !reflect.DeepEqual(now, s.reported) {
		s.reported = now
		emit(driver.Event{Type: driver.EventSession, Conversation: &now})
	}
}

// request returns the prompt for a message, after a preamble that may be empty.
func (s *session) request(preamble string, message driver.Message) protocol.PromptRequest {
	text := message.Text
	switch command := strings.IndexAny(strings.TrimSpace(text), "/$") == 0; {
	case preamble != "":
		text = preamble + "\n\n" + text
	case command && !s.spec.Root:
		// Agents would run it as a command, such as /logout. Only a person may.
		text = "The message:\n\n" + text
	}
	request := protocol.PromptRequest{SessionID: s.id, Prompt: []protocol.ContentBlock{protocol.Text(text)}}
	for _, image := range message.Images {
		request.Prompt = append(request.Prompt, protocol.Image(image.MediaType, image.Data))
	}
	return request
}
