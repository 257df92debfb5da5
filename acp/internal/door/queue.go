package door

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// A ticket is a request that has not been answered yet. It is issued in wire order,
// so a cancel finds the prompt before it, and a prompt follows a change of settings.
type ticket struct {
	id, method string
	session    *session // nil if the request names none
	cancel     context.CancelFunc
	previous   *ticket // the session's request before this one
	// worked is closed once the answer is known, and answered once it is written,
	// which a client that has stopped reading can put off for ever.
	worked, answered chan struct{}
}

type ticketKey struct{}

func ticketOf(ctx context.Context) *ticket { return ctx.Value(ticketKey{}).(*ticket) }

func (t *ticket) isPrompt() bool { return t.method == protocol.MethodPrompt }

// wait returns when the request has been worked on and, unless ctx ends first, answered.
func (t *ticket) wait(ctx context.Context) {
	<-t.worked
	select {
	case <-t.answered:
	case <-ctx.Done():
	}
}

func (d *door) admit(ctx context.Context, method string, params json.RawMessage) context.Context {
	var ref protocol.SessionRef
	if methods[method] != nil {
		_ = json.Unmarshal(params, &ref) // The method reports what is wrong with them.
	}
	if method == protocol.MethodCloseSession {
		d.cancelPrompts(ref.SessionID)
	}
	t := &ticket{id: wire.RequestID(ctx), method: method, worked: make(chan struct{}), answered: make(chan struct{})}
	ctx, t.cancel = context.WithCancel(context.WithValue(ctx, ticketKey{}, t))
	wire.AfterReply(ctx, func() { d.release(t) })

	d.mu.Lock()
	defer d.mu.Unlock()
	d.open[t] = true
	if d.lifetime.Err() != nil {
		t.cancel() // It was read as the door closed, so it gets no session.
	} else if ref.SessionID != "" {
		if d.sessions[ref.SessionID] == nil {
			d.sessions[ref.SessionID] = &session{door: d, id: ref.SessionID}
		}
		t.session = d.sessions[ref.SessionID]
		t.previous, t.session.last = t.session.last, t
	}
	return ctx
}

func (d *door) release(t *ticket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.open, t)
	if s := t.session; s != nil && s.last == t && s.chat == nil && d.sessions[s.id] == s {
		delete(d.sessions, s.id)
	}
	t.cancel()
	close(t.answered)
}

func (d *door) notified(method string, params json.RawMessage) {
	var target struct {
		protocol.SessionRef
		RequestID json.RawMessage `json:"requestId"`
	}
	switch {
	case json.Unmarshal(params, &target) != nil:
	case method == protocol.MethodCancel:
		d.cancelPrompts(target.SessionID)
	case method == protocol.MethodCancelRequest:
		d.cancel(func(t *ticket) bool { return t.id == string(target.RequestID) })
	}
}

func (d *door) cancelPrompts(sessionID string) {
	d.cancel(func(t *ticket) bool { return t.isPrompt() && t.session != nil && t.session.id == sessionID })
}

func (d *door) cancel(chosen func(*ticket) bool) {
	for _, t := range d.tickets() {
		if chosen(t) {
			t.cancel()
		}
	}
}

// drain waits for the open requests. Closing the connection cancels them.
func (d *door) drain() {
	for _, t := range d.tickets() {
		t.wait(d.lifetime)
	}
}

func (d *door) tickets() []*ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.open))
}
