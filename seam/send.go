package seam

import (
	"context"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Parent is the id by which a continuable child addresses its parent.
const Parent = "parent"

// SendOptions say how a message is delivered.
type SendOptions struct {
	// Steer has the message join the running turn at its next step, instead of
	// waiting for a turn of its own. Agents always steer.
	Steer bool `json:"steer,omitempty"`
	// Key makes a send safe to repeat: one that repeats the key of an earlier
	// message to this child adds nothing, and returns that message's id. If that
	// message still waits, the child is resumed.
	Key string `json:"key,omitempty"`
}

// A delivery is a send, or with no message a resume.
type delivery struct {
	Child   string   `json:"child"`
	Message *Message `json:"message,omitempty"`
	SendOptions
}

// Send gives a continuable child a message, and returns once that is on disk. A
// settled child is resumed first; if it cannot be, the message is not accepted.
// Messages that an interrupt or a crash held back are delivered before this one.
//
// An agent may send to its own children. A continuable child may also report to
// [Parent], who is not woken for it.
func (c *Caller) Send(ctx context.Context, id string, message Message, options SendOptions) (Receipt, error) {
	message, err := message.checked()
	if err != nil {
		return Receipt{}, err
	}
	if receipt, reported, err := c.report(id, message, options.Key); reported {
		return receipt, err
	}
	return c.deliver(ctx, delivery{Child: id, Message: &message, SendOptions: options})
}

// Resume delivers the messages that wait for a child. With none it does nothing.
func (c *Caller) Resume(ctx context.Context, id string) error {
	_, err := c.deliver(ctx, delivery{Child: id})
	return err
}

// report posts the message to the caller's parent, if that is whom id names.
func (c *Caller) report(id string, message Message, key string) (receipt Receipt, reported bool, err error) {
	if c.role != roleChild {
		return Receipt{}, id == Parent, Errorf(CodeUnauthorized, "you have no parent; name one of your children")
	}
	reported = true
	err = c.service.db.Update(func(tx *store.Tx) error {
		self, err := find(tx, c.id)
		if err != nil {
			return err
		}
		switch reported = id == Parent || id == self.Parent; {
		case !reported:
			return nil
		case Mode(self.Mode) != Continuable:
			return Errorf(CodeUnauthorized, "only a continuable child can send to its parent; put it in your answer")
		case len(message.Images) > 0 || len(message.Text) > maxMailText:
			return Errorf(CodeInvalidRequest, "a report is text of at most 16 KiB; shorten it, or save the rest for your answer")
		}
		if key != "" {
			key = c.id + ":" + key // Siblings know nothing of each other's keys.
		}
		envelope := tx.ByKey(self.Parent, key)
		if envelope == nil {
			envelope = &store.Message{Recipient: self.Parent, Sender: c.id, Kind: kindReport, Steer: true, Key: key}
			post(tx, envelope, message)
		}
		receipt = Receipt{ID: Parent, MessageID: envelope.ID, Delivery: "steer"}
		return nil
	})
	return receipt, reported, err
}

func (c *Caller) deliver(ctx context.Context, d delivery) (receipt Receipt, err error) {
	s := c.service
	child, err := c.lookUp(d.Child)
	if err != nil {
		return Receipt{}, err
	}
	d.Child = child.ID
	if c.role != rolePerson {
		d.Steer = true
	}
	if err := c.mayDeliver(child, d); err != nil {
		return Receipt{}, err
	}
	accept := func(tx *store.Tx, child *store.Child) { receipt = d.accept(tx, child, c.id) }
	for {
		cold, err := s.deliverIfLive(ctx, d, accept)
		if err != nil || cold == nil {
			return receipt, err
		}
		if !s.ownsChildren() {
			return c.handOver(ctx, order{Deliver: &d})
		}
		p, err := s.replan(ctx, cold)
		if err != nil {
			return Receipt{}, err
		}
		if err := s.install(ctx, p.backend, p.description); err != nil {
			return Receipt{}, notResumable(cold, err)
		}
		if _, err := s.activate(ctx, p, cold, errand{needed: d.bringsWork, deliver: accept}); !errors.Is(err, errOvertaken) {
			return receipt, err
		}
	}
}

func (c *Caller) mayDeliver(child *store.Child, d delivery) error {
	started, err := descriptorOf(child)
	switch {
	case c.role != rolePerson && (child.Parent != c.id || Mode(child.Mode) != Continuable):
		return Errorf(CodeUnauthorized, "%s is not a continuable child of your own; message one that is, or start a new child", child.ID)
	case Mode(child.Mode) == ChatMode:
		return Errorf(CodeNotResumable, "%s is a chat, and takes messages only in the client that started it", child.ID)
	case Mode(child.Mode) != Continuable:
		return Errorf(CodeNotResumable, "%s is a one-shot child, and takes no more messages; start a continuable one", child.ID)
	case err != nil:
		return notResumable(child, err)
	case c.role == rolePerson && d.Steer && !started.Capabilities.Steer:
		return Errorf(CodeUnsupportedCapability, "provider %q does not support steer; queue the message instead", child.Provider)
	case d.Message != nil && len(d.Message.Images) > 0 && !started.Capabilities.Images:
		return Errorf(CodeUnsupportedCapability, "provider %q does not support images; send the message without them", child.Provider)
	}
	return nil
}

// deliverIfLive calls accept, unless the child must be resumed first: then it
// returns the child. As settling and accepting are each one transaction, a
// message finds either an owner that will see it or a child to resume.
func (s *Service) deliverIfLive(ctx context.Context, d delivery, accept func(*store.Tx, *store.Child)) (cold *store.Child, err error) {
	err = s.awaitOthers(ctx, []string{d.Child}, func() (decided bool, err error) {
		if err := s.recover(these(d.Child)); err != nil {
			return false, err
		}
		err = s.db.Update(func(tx *store.Tx) error {
			child, err := find(tx, d.Child)
			if err != nil {
				return err
			}
			// A resume under way may yet fail, and would strand the message.
			if decided = child.Phase != phaseStarting; !decided {
				return nil
			}
			if err := checkOpen(tx, child); err != nil {
				return err
			}
			if child.Phase == phaseSettled && d.bringsWork(tx) {
				cold = child
			} else {
				accept(tx, child)
			}
			return nil
		})
		return decided, err
	})
	return cold, err
}

func (d delivery) bringsWork(tx *store.Tx) bool {
	if d.Message == nil {
		return len(tx.Pending(d.Child)) > 0
	}
	earlier := tx.ByKey(d.Child, d.Key)
	return earlier == nil || earlier.State != store.Taken
}

func (d delivery) accept(tx *store.Tx, child *store.Child, sender string) Receipt {
	if d.bringsWork(tx) {
		tx.MarkAll(child.ID, store.Held, store.Waiting)
	}
	if d.Message == nil {
		return Receipt{ID: child.ID}
	}
	envelope := tx.ByKey(child.ID, d.Key)
	if envelope == nil {
		envelope = &store.Message{Recipient: child.ID, Sender: sender, Kind: kindMessage, Steer: d.Steer, Key: d.Key}
		post(tx, envelope, *d.Message)
	}
	receipt := Receipt{ID: child.ID, MessageID: envelope.ID, Delivery: "queue"}
	if started, _ := descriptorOf(child); envelope.Steer && started.Capabilities.Steer && child.Phase == phaseRunning && !child.Interrupted {
		receipt.Delivery = "steer"
	}
	return receipt
}
