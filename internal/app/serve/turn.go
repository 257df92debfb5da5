package serve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A turn is a near one. A steer that comes too late for the runtime gets a turn of its own
// here, which the near side sees as more of the same.
type turn struct {
	*child
	name      string
	ctx       context.Context // ends at an interrupt
	interrupt context.CancelFunc
	ended     chan struct{}

	// The child's lock guards these.
	steers map[string]string // from the id of each here to the near one
	over   bool

	cursor  int64 // in the child's transcript
	outcome *seam.Outcome
}

var errNoTurn = errors.New("that turn has ended")

func (c *child) begin(ctx context.Context, asked protocol.Turn) (any, error) {
	return c.holder.once(ctx, asked.ID, func() (any, error) {
		c.stop()
		if err := c.touch(); err != nil {
			return nil, err
		}
		t := &turn{child: c, name: asked.ID, ended: make(chan struct{}), steers: map[string]string{}}
		t.ctx, t.interrupt = context.WithCancel(c.holder.ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.current = t
		go func() {
			defer close(t.ended)
			defer t.interrupt()
			c.holder.feed.add(t.run(asked.Message))
		}()
		return struct{}{}, nil
	})
}

func (c *child) interrupt(_ context.Context, asked protocol.Turn) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.current; t != nil && t.name == asked.ID {
		t.interrupt()
	}
	return struct{}{}, nil
}

func (c *child) steer(ctx context.Context, asked protocol.Turn) (any, error) {
	return c.holder.once(ctx, asked.ID+asked.Message.ID, func() (any, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		t := c.current
		if t == nil || t.name != asked.ID || t.over || t.ctx.Err() != nil {
			return nil, errNoTurn
		}
		receipt, err := c.caller.Send(t.ctx, c.id, seam.Message{Text: asked.Message.Text, Images: asked.Message.Images}, seam.SendOptions{Steer: true})
		if err == nil {
			t.steers[receipt.MessageID] = asked.Message.ID
		}
		return struct{}{}, err
	})
}

// run returns the item that ends the turn.
func (t *turn) run(message seam.Message) protocol.Item {
	id, err := t.give(message)
	if err == nil {
		t.holder.feed.add(protocol.Item{Event: &seam.Event{Type: seam.EventMessage, ID: message.ID}})
		t.holder.feed.add(protocol.Item{Event: &seam.Event{Type: seam.EventNotice, Text: fmt.Sprintf("The child's id there is %s.", id)}})
		err = t.follow(id)
	}
	t.mu.Lock()
	t.over = true
	t.mu.Unlock()
	switch {
	case err == nil && t.outcome != nil:
		return protocol.Item{Outcome: t.outcome}
	case err == nil || t.ctx.Err() != nil:
		return protocol.Item{Outcome: &seam.Outcome{StopReason: seam.Aborted}}
	}
	return protocol.Item{Refusal: fault.Of(err)}
}

// give starts or resumes the child, and returns its id.
func (t *turn) give(message seam.Message) (string, error) {
	t.mu.Lock()
	id := t.id
	t.mu.Unlock()
	if id != "" && t.gateway.declared.Capabilities.Continuable {
		return id, t.resume(id, message)
	}
	request := t.request(message)
	if id != "" { // Its runtime has forgotten the turn before, so that is retold.
		request.Fork, request.Setup = id, ""
	}
	receipt, err := t.caller.Start(t.ctx, request)
	if err != nil {
		return "", err
	}
	if err := t.note("child", receipt.ID); err != nil { // The turn is refused, so its work must not go on.
		return "", errors.Join(err, t.caller.Stop(context.WithoutCancel(t.ctx), receipt.ID))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.id = receipt.ID
	return receipt.ID, nil
}

func (t *turn) resume(id string, message seam.Message) error {
	// What a cut turn has not taken, the near side still has, and gives again.
	waiting, err := t.caller.Mailbox(id)
	for _, held := range waiting {
		err = errors.Join(err, t.caller.Withdraw(id, held.ID))
	}
	last, unread := t.caller.EventsBefore(id, 0, 1)
	if err = errors.Join(err, unread); err != nil {
		return err
	}
	for _, event := range last {
		t.cursor = event.Seq
	}
	var options seam.SendOptions
	if t.open.Terms.Schema != nil {
		options.Schema = &t.open.Terms.Schema
	}
	_, err = t.caller.Send(t.ctx, id, seam.Message{Text: message.Text, Images: message.Images}, options)
	return err
}

// follow feeds the transcript until the child has settled, with no steer on its way.
func (t *turn) follow(id string) error {
	lasting := context.WithoutCancel(t.ctx)
	stopped := make(chan struct{})
	unhook := context.AfterFunc(t.ctx, func() {
		defer close(stopped)
		t.mu.Lock()
		t.over = true
		t.mu.Unlock()
		_ = t.caller.Stop(lasting, id) // If the store has failed, the reading below does too.
	})
	defer func() {
		if !unhook() {
			<-stopped // It must not meet the next turn.
		}
	}()
	for seen, over := 0, false; !over; {
		for event, err := range t.caller.Events(lasting, id, t.cursor, true) {
			if err != nil {
				return err
			}
			t.cursor = event.Seq
			t.holder.feed.awaitRoom(t.ctx)
			t.forward(event)
		}
		t.mu.Lock()
		over, seen = len(t.steers) == seen, len(t.steers)
		t.over = t.over || over
		t.mu.Unlock()
	}
	return nil
}

func (t *turn) forward(event seam.Event) {
	feed := &t.holder.feed
	switch event.Type {
	case seam.EventStart, seam.EventEnd:
	case seam.EventResult:
		t.outcome = &event.Result.Outcome
	case seam.EventMessage:
		t.mu.Lock()
		defer t.mu.Unlock()
		if near := t.steers[event.ID]; near != "" {
			feed.add(protocol.Item{Event: &seam.Event{Type: seam.EventMessage, ID: near}})
		}
	case seam.EventQuestion: // The transcript has only a part of it.
		open, _ := t.caller.Questions() // One that cannot be read is denied in time.
		if i := slices.IndexFunc(open, func(q seam.Question) bool { return q.ID == event.ID }); i >= 0 {
			t.asked.Store(event.ID, open[i])
			feed.add(protocol.Item{ID: event.ID, Question: &open[i].Approval})
		}
	case seam.EventApproval:
		if event.ID == "" {
			feed.add(protocol.Item{Event: &event})
		} else { // The near side records what it was asked.
			feed.add(protocol.Item{ID: event.ID, Withdrawn: true})
		}
	default:
		feed.add(protocol.Item{Event: &event})
	}
}
