package door

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxQueued bounds the prompts that wait in one session.
const maxQueued = 32

// A session is one of the client's conversations. Its first turn starts its chat.
type session struct {
	door *door
	id   string

	request seam.Request
	chat    *seam.Chat
	queue   []seam.Message
	working bool
	idle    chan struct{} // Closed when the latest worker has finished; nil before the first.

	// Only the worker uses these.
	turns, events int
}

// session finds a session, or makes it at its first use.
func (d *door) session(id string) (*session, error) {
	switch {
	case d.route == nil:
		return nil, &wire.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "send initialize first"}
	case id == "":
		return nil, invalid("sessionId is missing; choose any new name to start a session")
	case d.sessions[id] == nil:
		d.sessions[id] = &session{door: d, id: id, request: *d.route}
	}
	return d.sessions[id], nil
}

func (d *door) prompt(params promptParams) (reply, error) {
	s, err := d.session(params.SessionID)
	if err != nil {
		return nil, err
	}
	message, err := params.message()
	if err != nil {
		return nil, err
	}
	if len(s.queue) >= maxQueued {
		return nil, fmt.Errorf("%d prompts already wait in this session; send more when it is idle", maxQueued)
	}
	message.ID = uuid.NewString()
	s.queue = append(s.queue, message)
	if !s.working {
		s.working, s.idle = true, make(chan struct{})
		d.workers.Go(s.work)
	}
	return with(object{"messageId": message.ID}), nil
}

// work runs the queued prompts, and says "idle" whenever there is none left.
func (s *session) work() {
	status := ""
	for {
		message, ok := s.next(status == "idle")
		switch {
		case ok:
			// A client takes the first "idle" after this event for its prompt's end.
			s.event("agent/inbox/spliced", object{"target": "next-turn", "start": 0, "inserted": []object{userMessage(message)}})
			if status != "running" {
				status = s.report("running")
			}
			s.run(message)
		case status == "idle":
			return
		default:
			status = s.report("idle")
		}
	}
}

// next takes a prompt from the queue. With none, a worker that may retire does.
func (s *session) next(mayRetire bool) (message seam.Message, ok bool) {
	s.door.mu.Lock()
	defer s.door.mu.Unlock()
	if len(s.queue) > 0 && s.door.ctx.Err() == nil {
		message = s.queue[0]
		s.queue = slices.Delete(s.queue, 0, 1)
		return message, true
	}
	if mayRetire {
		s.working = false
		close(s.idle)
	}
	return message, false
}

func (s *session) run(message seam.Message) {
	s.turns++
	t := &turn{number: s.turns, send: s.event}
	t.begin(message)
	var result seam.Result
	err := s.open()
	if err == nil {
		result, err = s.chat.Prompt(s.door.ctx, message, t.observe)
	}
	t.end(result, err)
}

func (s *session) open() error {
	if s.chat != nil {
		return nil
	}
	d := s.door
	chat, err := d.service.NewChat(d.ctx, name, seam.ChatOptions{Request: s.request})
	d.mu.Lock()
	defer d.mu.Unlock()
	s.chat = chat
	return err
}

func (s *session) report(status string) string {
	s.door.notify("session.status", object{"sessionId": s.id, "status": status})
	return status
}

func (s *session) event(kind string, data object) {
	event := object{"type": kind, "seq": s.events, "time": time.Now().UnixMilli(), "data": data}
	s.events++
	s.door.notify("session.event", object{"sessionId": s.id, "event": event})
}

// wait answers when the prompts sent so far have run, and the children that they
// left working have settled.
func (d *door) wait(params sessionParams) (reply, error) {
	s, err := d.session(params.SessionID)
	if err != nil {
		return nil, err
	}
	idle := s.idle
	if idle == nil {
		return with(object{}), nil
	}
	return func(ctx context.Context) (any, error) {
		<-idle
		return object{}, s.awaitChildren(ctx)
	}, nil
}

func (s *session) awaitChildren(ctx context.Context) error {
	s.door.mu.Lock()
	chat := s.chat
	s.door.mu.Unlock()
	if chat == nil {
		return nil
	}
	person := s.door.service.Person(".")
	all, err := person.List(seam.ScopeAll)
	var live []string
	for _, child := range all {
		if child.Parent == chat.ID() && child.State != seam.Settled {
			live = append(live, child.ID)
		}
	}
	if len(live) > 0 {
		_, err = person.Wait(ctx, live, seam.WaitOptions{})
	}
	return err
}

func (d *door) getDirectory(params sessionParams) (reply, error) {
	s, err := d.session(params.SessionID)
	if err != nil {
		return nil, err
	}
	return with(object{"cwd": s.request.Workspace}), nil
}

func (d *door) setDirectory(params directoryParams) (reply, error) {
	s, err := d.session(params.SessionID)
	if err != nil {
		return nil, err
	}
	if params.Path == "" {
		return nil, invalid("path is missing; name a directory")
	}
	path, err := directory(s.request.Workspace, params.Path)
	switch {
	case err != nil:
		return nil, err
	case path == s.request.Workspace:
	case s.working || s.chat != nil:
		return nil, invalid("this session's agent already works in %s; start a new session for another directory", s.request.Workspace)
	default:
		s.request.Workspace = path
	}
	return with(object{"cwd": path}), nil
}
