// Package door is the agent's side of the Agent Client Protocol. It translates
// between a client and the seam's chats, and has no rules of its own.
package door

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// name keeps this door's chats apart from those of others.
	name = "acp"
	// lastWords is how long open requests may take once the client's input has ended.
	lastWords = 2 * time.Second
)

type door struct {
	service  *seam.Service
	defaults seam.Request
	// lifetime ends when nothing more can reach the client.
	lifetime context.Context
	end      context.CancelFunc
	notices  atomic.Bool

	mu       sync.Mutex
	conn     *wire.Conn
	sessions map[string]*session
	open     map[*ticket]bool
}

// Serve answers a client until it leaves or ctx ends, and then closes its chats.
func Serve(ctx context.Context, service *seam.Service, stream io.ReadWriteCloser, defaults seam.Request) error {
	ctx, end := context.WithCancel(ctx)
	d := &door{service: service, defaults: defaults, lifetime: ctx, end: end, sessions: map[string]*session{}, open: map[*ticket]bool{}}
	d.mu.Lock() // No request is admitted before conn is set.
	d.conn = wire.Serve(lingering{stream, d}, wire.Handler{Admit: d.admit, Request: d.answer, Notify: d.notified})
	d.mu.Unlock()

	select {
	case <-d.conn.Done():
	case <-ctx.Done():
	}
	end()
	_ = d.conn.Close() // There is nobody left to tell.
	d.closeAll()
	if err := d.conn.Err(); errors.Is(err, wire.ErrProtocol) {
		return err
	}
	return nil
}

// lingering holds back the end of the input, which ends the connection, so that a
// client that has only stopped writing still gets its answers.
type lingering struct {
	io.ReadWriteCloser
	door *door
}

func (l lingering) Read(buffer []byte) (int, error) {
	n, err := l.ReadWriteCloser.Read(buffer)
	if n == 0 && err != nil {
		defer time.AfterFunc(lastWords, l.door.end).Stop()
		l.door.cancel((*ticket).isPrompt)
		l.door.drain()
	}
	return n, err
}

func (d *door) closeAll() {
	d.drain()
	d.mu.Lock()
	defer d.mu.Unlock()
	var closing sync.WaitGroup
	for _, s := range d.sessions {
		closing.Go(func() { _ = s.close() }) // The keeper ends whatever resists.
	}
	closing.Wait()
}

// A method gets the session that its parameters name, with no other request at work
// on it.
type method func(d *door, ctx context.Context, s *session, params json.RawMessage) (any, error)

var methods = map[string]method{
	protocol.MethodInitialize:      ofDoor((*door).initialize),
	protocol.MethodAuthenticate:    ofDoor((*door).authenticate),
	protocol.MethodListSessions:    ofDoor((*door).list),
	protocol.MethodNewSession:      ofDoor((*door).create),
	protocol.MethodLoadSession:     ofSession((*session).load),
	protocol.MethodResumeSession:   ofSession((*session).resume),
	protocol.MethodPrompt:          ofOpenSession((*session).prompt),
	protocol.MethodSetMode:         ofOpenSession((*session).setMode),
	protocol.MethodSetConfigOption: ofOpenSession((*session).setOption),
	protocol.MethodCloseSession: ofOpenSession(func(s *session, _ context.Context, _ protocol.SessionRef) (protocol.Empty, error) {
		return protocol.Empty{}, s.close()
	}),
}

func ofDoor[In, Out any](f func(*door, context.Context, In) (Out, error)) method {
	return func(d *door, ctx context.Context, _ *session, params json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(params, &in); err != nil {
			return nil, invalid("the parameters do not fit the method: %v", err)
		}
		return f(d, ctx, in)
	}
}

func ofSession[In, Out any](f func(*session, context.Context, In) (Out, error)) method {
	return func(d *door, ctx context.Context, s *session, params json.RawMessage) (any, error) {
		if s == nil {
			return nil, invalid("the parameters need a sessionId, as a string")
		}
		return ofDoor(func(_ *door, ctx context.Context, in In) (Out, error) { return f(s, ctx, in) })(d, ctx, s, params)
	}
}

func ofOpenSession[In, Out any](f func(*session, context.Context, In) (Out, error)) method {
	return ofSession(func(s *session, ctx context.Context, in In) (out Out, _ error) {
		if s.chat == nil {
			return out, seam.Errorf(seam.CodeNotFound, "session %.80q is not open; load it, or start a new one", s.id)
		}
		return f(s, ctx, in)
	})
}

func (d *door) answer(ctx context.Context, name string, params json.RawMessage) (any, error) {
	t := ticketOf(ctx)
	defer close(t.worked)
	if t.previous != nil {
		t.previous.wait(d.lifetime)
		t.previous = nil // Or a session would keep all its requests alive.
	}
	method := methods[name]
	if method == nil {
		return nil, wire.ErrUnknownMethod
	}
	result, err := method(d, ctx, t.session, params)
	if err != nil && ctx.Err() != nil {
		err = &wire.Error{Code: protocol.CodeCancelled, Message: "the request was cancelled"}
	}
	return result, onWire(err)
}

func (d *door) initialize(ctx context.Context, request protocol.InitializeRequest) (protocol.InitializeResponse, error) {
	d.notices.Store(request.ClientCapabilities.Session.Notices != nil)
	description, err := d.service.Describe(ctx, d.defaults.Provider)
	if err != nil {
		return protocol.InitializeResponse{}, err
	}
	can := description.Capabilities
	present := &struct{}{}
	capabilities := protocol.AgentCapabilities{
		LoadSession: can.Continuable,
		Prompt:      protocol.PromptCapabilities{Image: can.Images, EmbeddedContext: true},
		MCP:         protocol.MCPCapabilities{HTTP: slices.Contains(description.MCPTransports, "http")},
		Session:     protocol.SessionCapabilities{Close: present},
	}
	if can.Continuable {
		capabilities.Session.List, capabilities.Session.Resume = present, present
	}
	if description.AddDirs {
		capabilities.Session.AdditionalDirectories = present
	}
	return protocol.InitializeResponse{
		ProtocolVersion:   protocol.Version,
		AgentCapabilities: capabilities,
		AuthMethods:       []protocol.AuthMethod{loginMethod(d.defaults.Provider, description)},
		AgentInfo:         protocol.Implementation{Name: version.Name, Title: d.defaults.Provider + " through " + version.Name, Version: version.String()},
		Meta: protocol.Meta{Gateway: protocol.GatewayMeta{
			Provider: d.defaults.Provider, Permissions: append([]seam.Permission{}, can.Permissions...), Caveats: description.Caveats,
		}},
	}, nil
}
