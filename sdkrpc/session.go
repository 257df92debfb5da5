package sdkrpc

import (
	"context"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// object is a JSON object to send.
type object = map[string]any

// A session follows one conversation through the protocol's notifications, which
// are the same with the plugin and without it.
type session struct {
	// These are fixed once the session is open.
	conn         *wire.Conn
	workspace    string
	conversation driver.Conversation
	notices      []string // for the first turn

	mu        sync.Mutex
	turn      *turn // nil between turns
	announced bool  // the conversation has been reported
	window    int64 // the model's context window in tokens, once known
}

// A turn is the state of one call of Turn, guarded by the session's mu.
type turn struct {
	// ctx bounds the work that dsh asks for.
	ctx       context.Context
	cancel    context.CancelFunc
	emit      func(driver.Event)
	messageID string
	// changed wakes the one goroutine that waits for the turn.
	changed chan struct{}

	received bool            // dsh has queued the message
	recorded bool            // the message is in the conversation
	idle     bool            // dsh has come to rest since it got the message
	outcome  *driver.Outcome // how dsh's latest turn ended
	lastSeq  int64           // the number of the event that said so
	gaveUp   *driver.Outcome // the failure that dsh has retried too often

	reply     int                       // counts the model's responses
	streamed  map[driver.EventType]bool // what of this response came in pieces
	calls     map[string]*driver.ToolCall
	steers    map[string]bool // the messages offered to the turn
	subagents map[string]bool // dsh's own, while they run
}

func (s *session) begin(ctx context.Context, messageID string, emit func(driver.Event)) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	s.turn = &turn{
		ctx: ctx, cancel: cancel, emit: emit, messageID: messageID, changed: make(chan struct{}, 1),
		streamed: map[driver.EventType]bool{}, calls: map[string]*driver.ToolCall{},
		steers: map[string]bool{}, subagents: map[string]bool{},
	}
	if !s.announced {
		s.announced = true
		emit(driver.Event{Type: driver.EventSession, Conversation: new(s.conversation)})
		for _, notice := range s.notices {
			emit(driver.Event{Type: driver.EventNotice, Text: notice})
		}
	}
	return s.turn
}

func (s *session) finish(t *turn) {
	t.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range t.calls {
		t.endCall(id, "", true)
	}
	s.turn = nil
}

// accept reports, once, that dsh has taken the turn's own message.
func (t *turn) accept() {
	if !t.received {
		t.received = true
		t.emit(driver.Event{Type: driver.EventMessage, ID: t.messageID})
	}
}

func (t *turn) settled() bool { return t.idle && len(t.subagents) == 0 }

// holds looks at the running turn's state.
func (s *session) holds(condition func() bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return condition()
}

// await returns nil when condition holds, and an error if ctx or dsh ends first.
func (s *session) await(ctx context.Context, t *turn, condition func() bool) error {
	for !s.holds(condition) {
		select {
		case <-t.changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.conn.Done():
			if !s.holds(condition) {
				return s.conn.Err()
			}
		}
	}
	return nil
}

// conclude returns the outcome of a turn that has settled.
func (s *session) conclude(t *turn) driver.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case t.gaveUp != nil:
		return *t.gaveUp
	case t.outcome == nil:
		return driver.Failed(driver.FailureProtocol, "dsh went idle without saying how the turn ended.")
	}
	return *t.outcome
}
