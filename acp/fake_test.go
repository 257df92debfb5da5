package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/acptest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A fakeAgent shows the faults that real agents cannot be made to show. What the
// provider sends it is checked against the official schema.
type fakeAgent struct {
	t *testing.T
	// answers are the results of methods other than the prompt, or their errors.
	answers map[string]any
	// modes are the row's.
	modes map[seam.Permission]string
	// play is the body of each prompt.
	play func(*fakeAgent) (any, error)

	pipe      net.Conn
	conn      *wire.Conn
	cancelled chan struct{}

	mu    sync.Mutex
	heard []string
}

var endTurn = object{"stopReason": "end_turn"}

func (f *fakeAgent) launch([]string, ...string) (io.ReadWriteCloser, error) {
	client, server := net.Pipe()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pipe, f.cancelled = server, make(chan struct{}, 64)
	f.conn = wire.Connect(server, wire.Handler{Request: f.serve, Notify: func(string, json.RawMessage) {
		select {
		case f.cancelled <- struct{}{}:
		default:
		}
	}})
	return acptest.Watch(f.t, client), nil
}

func (f *fakeAgent) serve(_ context.Context, method string, params json.RawMessage) (any, error) {
	f.mu.Lock()
	f.heard = append(f.heard, method+" "+string(params))
	f.mu.Unlock()
	switch method {
	case protocol.MethodPrompt:
		return f.play(f)
	case protocol.MethodLoadSession:
		f.say("replayed")
	}
	if err, ok := f.answers[method].(error); ok {
		return nil, err
	}
	if answer, ok := f.answers[method]; ok {
		return answer, nil
	}
	return object{"protocolVersion": 1, "sessionId": "s"}, nil
}

func (f *fakeAgent) requests() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.heard, "\n")
}

func (f *fakeAgent) update(update any) {
	_ = f.conn.Notify(context.Background(), protocol.MethodUpdate, object{"sessionId": "s", "update": update})
}

func (f *fakeAgent) say(text string) {
	f.update(protocol.Chunk{Kind: protocol.UpdateAgentMessage, Content: protocol.Text(text)})
}

// ask offers one option of each kind, named after it, and returns the answer.
func (f *fakeAgent) ask(call protocol.ToolCall, kinds ...string) string {
	request := protocol.PermissionRequest{SessionID: "s", ToolCall: call}
	for _, kind := range kinds {
		request.Options = append(request.Options, protocol.PermissionOption{ID: kind, Kind: kind})
	}
	var response protocol.PermissionResponse
	_ = f.conn.Call(context.Background(), protocol.MethodRequestPermission, request, &response)
	return cmp.Or(response.Outcome.OptionID, response.Outcome.Outcome)
}

func (f *fakeAgent) spec(spec seam.Spec) seam.Spec {
	spec.Workspace, spec.Scratch, spec.Launch = f.t.TempDir(), f.t.TempDir(), f.launch
	if spec.Approve == nil {
		spec.Approve = func(context.Context, seam.Approval) bool { return false }
	}
	return spec
}

func (f *fakeAgent) open(spec seam.Spec) seam.Session {
	f.t.Helper()
	session, err := New(Options{Command: os.Args[:1], Modes: f.modes}).Open(f.t.Context(), f.spec(spec))
	expect.NoError(f.t, err)
	f.t.Cleanup(func() { _ = session.Close() })
	return session
}

// A record is all that one turn gave.
type record struct {
	seam.Outcome
	err error

	mu     sync.Mutex
	events map[seam.EventType][]seam.Event
}

func runTurn(ctx context.Context, session seam.Session, text string, watch func(seam.Event)) *record {
	got := &record{events: map[seam.EventType][]seam.Event{}}
	got.Outcome, got.err = session.Turn(ctx, seam.Message{ID: "m", Text: text}, func(event seam.Event) {
		got.mu.Lock()
		defer got.mu.Unlock()
		got.events[event.Type] = append(got.events[event.Type], event)
		if watch != nil {
			watch(event)
		}
	})
	return got
}

func (r *record) text(kind seam.EventType) string {
	var text strings.Builder
	for _, event := range r.events[kind] {
		text.WriteString(event.Text)
	}
	return text.String()
}
