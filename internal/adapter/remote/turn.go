package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A turn follows one message's work.
type turn struct {
	*session
	emit func(driver.Event)
	text pieces

	requests  sync.WaitGroup
	withdrawn map[string]context.CancelFunc // for each question and call
}

// Turn implements [driver.Session]. If it is cancelled while the link is down, it returns
// once the link is back and the far turn has ended.
func (s *session) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	t := &turn{session: s, emit: emit, withdrawn: map[string]context.CancelFunc{}}
	s.link.watcher.Store(new(t.watcher()))
	defer s.link.watcher.Store(nil)
	s.link.hurried.Store(nil)
	defer context.AfterFunc(ctx, s.link.hurry)()
	if err := t.deliver(ctx); ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	} else if err != nil {
		return driver.Outcome{}, fmt.Errorf("the checkout could not be sent to %s: %w", s.link.welcome.Machine, err)
	}
	for _, notice := range s.notices {
		emit(driver.Event{Type: driver.EventNotice, Text: notice})
	}
	s.notices = nil

	lasting := context.WithoutCancel(ctx)
	message.Text = s.paths.toFar(message.Text)
	id := newID() // The message may be given again, after a rate limit.
	s.current.Store(&id)
	var outcome driver.Outcome
	err := s.link.call(lasting, protocol.MethodTurn, protocol.Turn{ID: id, Message: message}, nil)
	if err == nil {
		outcome, err = t.follow(ctx, id)
	}
	if err != nil {
		if driver.CodeOf(err) == "" { // It was not refused, so it may have begun, and must not pass for unsent.
			emit(driver.Event{Type: driver.EventMessage, ID: message.ID})
		}
		return driver.Outcome{}, err
	}
	if err := t.collect(lasting); err != nil {
		return driver.Outcome{}, fmt.Errorf("the child's change could not be brought back from %s: %w", s.link.welcome.Machine, err)
	}
	return outcome, nil
}

// watcher returns a [link.watcher].
func (t *turn) watcher() func(error) {
	machine := t.link.welcome.Machine
	return func(cause error) {
		if cause == nil {
			t.emit(driver.Event{Type: driver.EventProgress, Text: fmt.Sprintf("The link to %s is back.", machine)})
			return
		}
		t.emit(driver.Event{Type: driver.EventProgress, ID: driver.Unreachable, Text: fmt.Sprintf("The link to %s is down (%v). The child goes on there.", machine, cause)})
	}
}

// follow takes items until one ends the turn.
func (t *turn) follow(asked context.Context, id string) (driver.Outcome, error) {
	ctx, end := context.WithCancelCause(context.WithoutCancel(asked))
	defer t.requests.Wait()
	defer end(nil)
	defer t.flush()
	defer context.AfterFunc(asked, func() {
		if err := t.link.call(ctx, protocol.MethodInterrupt, protocol.Turn{ID: id}, nil); err != nil {
			end(err)
		}
	})()
	for {
		var pulled protocol.Pulled
		if err := t.link.call(ctx, protocol.MethodPull, protocol.Pull{After: t.cursor, GatherMs: t.link.welcome.GatherMs}, &pulled); err != nil {
			return driver.Outcome{}, err
		}
		t.emit(driver.Event{Type: driver.EventProgress}) // The far gateway judges its runtime's silence.
		for _, item := range pulled.Items {
			t.cursor++
			switch item = t.paths.itemToNear(item); {
			case item.Outcome != nil:
				return *item.Outcome, nil
			case item.Refusal != nil:
				return driver.Outcome{}, driver.Errorf(item.Refusal.Code, "on %s: %s", t.link.welcome.Machine, item.Refusal.Message)
			case item.Event != nil:
				t.take(*item.Event)
			default:
				t.answer(ctx, item, end)
			}
		}
	}
}

// take passes on only what a provider may say.
func (t *turn) take(far driver.Event) {
	event := driver.Event{Type: far.Type, ID: far.ID, Text: far.Text, Tool: far.Tool, Plan: far.Plan, Usage: far.Usage, Context: far.Context, Approval: far.Approval}
	if event.Type == driver.EventText || event.Type == driver.EventThought {
		t.text.next(event, t.paths, t.emit)
		return
	}
	if event.Type != driver.EventUsage && event.Type != driver.EventProgress {
		t.flush()
	}
	switch {
	case event.Type == driver.EventSession:
		t.report(t.emit, far.Conversation)
	case event.Type != driver.EventNotice:
		t.emit(event)
	case !t.heard[far.Text]:
		t.heard[far.Text], event.Text = true, fmt.Sprintf("On %s: %s", t.link.welcome.Machine, far.Text)
		t.emit(event)
	}
}

func (t *turn) flush() { t.text.flush(t.paths, t.emit) }

// answer begins to reply to a question or a call, or stops doing so.
func (t *turn) answer(ctx context.Context, item protocol.Item, fail func(error)) {
	if withdraw := t.withdrawn[item.ID]; withdraw != nil {
		withdraw()
	}
	if item.Question == nil && item.Call == nil {
		return
	}
	wanted, withdraw := context.WithCancel(ctx)
	t.withdrawn[item.ID] = withdraw
	t.requests.Go(func() {
		defer withdraw()
		reply, err := protocol.Reply{ID: item.ID}, error(nil)
		if question := item.Question; question != nil {
			question.Reason = strings.TrimSpace(fmt.Sprintf("This would be done on %s. %s", t.link.welcome.Machine, question.Reason))
			reply.Allowed = t.spec.Approve(wanted, *question)
		} else {
			reply, err = t.call(ctx, wanted, item)
		}
		if err == nil {
			err = t.link.call(ctx, protocol.MethodReply, reply, nil)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			fail(err)
		}
	})
}

// call runs one of the gateway's tools. The agents that it starts work here, so they must
// see what the child has done, and the child what they did.
func (t *turn) call(ctx, wanted context.Context, item protocol.Item) (protocol.Reply, error) {
	i := slices.IndexFunc(t.spec.Tools, func(tool driver.Tool) bool { return tool.Name == item.Call.Tool })
	if i < 0 {
		return protocol.Reply{ID: item.ID, Text: "There is no such tool.", IsError: true}, nil
	}
	if err := t.collect(ctx); err != nil {
		return protocol.Reply{}, err
	}
	result := t.spec.Tools[i].Call(wanted, item.Call.Arguments, nil)
	return rebased(protocol.Reply{ID: item.ID, Text: result.Text, Structured: result.Structured, IsError: result.IsError}, t.paths.toFar), t.deliver(ctx)
}

// keepingTrack reports the tree that an exchange has led to, so that no later session undoes it.
func (t *turn) keepingTrack() (done func()) {
	before := t.copy.tree()
	return func() {
		if t.copy.tree() != before {
			t.report(t.emit, nil)
		}
	}
}

func (t *turn) deliver(ctx context.Context) error {
	defer t.keepingTrack()()
	return t.copy.deliver(ctx)
}

func (t *turn) collect(ctx context.Context) error {
	const most = 20
	defer t.keepingTrack()()
	leftOut, err := t.copy.collect(ctx)
	if len(leftOut) > most {
		leftOut = append(leftOut[:most], fmt.Sprintf("and %d more", len(leftOut)-most))
	}
	if len(leftOut) > 0 {
		t.emit(driver.Event{Type: driver.EventNotice, Text: "These of the child's changes were not brought back: " + strings.Join(leftOut, "; ") + "."})
	}
	return err
}
