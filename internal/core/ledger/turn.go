package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// These are the journal's steps within a turn. Those that return no error tell the
// activation of one, which cancels the turn.

// A Turn is a message that has been taken from the mailbox.
type Turn struct {
	letter
	taken []*store.Message // what goes back if the runtime never accepts it
}

// BeginTurn takes the child's next message. It returns nil if that has been held back
// at the last moment. A chat's turn has a prompt instead, and takes the mail with it.
func (j *Journal) BeginTurn(prompt *driver.Message) (turn *Turn, err error) {
	err = j.writeEarly(func(tx *store.Tx, child *store.Child) {
		if prompt != nil {
			turn = beginPrompt(tx, child, *prompt)
		} else if batch := nextBatch(tx, child); len(batch) > 0 {
			turn = &Turn{beginTurn(tx, child, batch), batch}
		}
	})
	return turn, err
}

func beginPrompt(tx *store.Tx, chat *store.Child, prompt driver.Message) *Turn {
	mail := slices.DeleteFunc(tx.Pending(chat.ID), func(m *store.Message) bool { return m.Kind == kindMessage })
	return beginWith(tx, chat, prompt, mail)
}

func beginWith(tx *store.Tx, chat *store.Child, prompt driver.Message, mail []*store.Message) *Turn {
	if chat.Label == "" {
		chat.Label = text.OneLine(prompt.Text)
		tx.Redescribe(chat)
	}
	envelope := &store.Message{Recipient: chat.ID, Sender: string(policy.Person), Kind: kindMessage}
	post(tx, envelope, letter{Message: prompt})
	return &Turn{beginTurn(tx, chat, append(slices.Clip(mail), envelope)), mail}
}

// EndTurn records a result, and returns it as it was recorded. accepted says whether
// the runtime ever had the turn's message.
func (j *Journal) EndTurn(turn *Turn, result driver.Result, accepted bool) (driver.Result, error) {
	end := func(tx *store.Tx, child *store.Child) {
		if !accepted {
			giveBack(tx, child, turn.taken)
		}
		endTurn(tx, child, result)
	}
	err := j.writeVital(end)
	if errors.Is(err, store.ErrFull) {
		// Not even the reserve can hold all of it, so at least say why.
		j.dropUnstored()
		result.Outcome = fault.Explain(driver.Failed(driver.FailureCrash, "The turn could not be stored whole: %v", err), "")
		result.Output, result.Denials = text.Clip(result.Output, maxMailText), []driver.Approval{}
		err = j.writeVital(end)
	} else if err == nil {
		j.joinPieces()
	}
	return result, err
}

// dropUnstored gives up the events that there is no room for, but for what they cost.
func (j *Journal) dropUnstored() {
	defer j.lock()()
	j.unstored = slices.DeleteFunc(j.unstored, func(event driver.Event) bool { return event.Type != driver.EventUsage })
}

// FailTurn records a turn that could not begin, and holds back its message.
func (j *Journal) FailTurn(outcome driver.Outcome) error {
	return j.writeVital(func(tx *store.Tx, child *store.Child) { failTurn(tx, child, outcome) })
}

// SaveConversation records an EventSession at once, as a resume depends on it.
func (j *Journal) SaveConversation(event driver.Event) {
	j.Add(event)
	_ = j.writeEarly(func(tx *store.Tx, child *store.Child) {
		child.Conversation = text.JSON(event.Conversation)
		tx.Save(child)
	})
}

// SetBlocked records whether the turn is waiting for its children or a person.
func (j *Journal) SetBlocked(blocked bool) {
	_ = j.write(func(tx *store.Tx, child *store.Child) {
		child.Blocked = blocked
		tx.Save(child)
	})
}

// AwaitSteer returns the next message that is to join the turn, marked as offered.
func (j *Journal) AwaitSteer(ctx context.Context) (message driver.Message, err error) {
	for offered := false; !offered && err == nil; {
		// Most wake-ups bring nothing, and looking takes no lock.
		if err = j.await(ctx, func(tx *store.Tx, child *store.Child) bool { return nextSteer(tx, child) != nil }); err != nil {
			break
		}
		err = j.write(func(tx *store.Tx, child *store.Child) {
			envelope := nextSteer(tx, child)
			if offered = envelope != nil; offered {
				tx.Mark(envelope, store.Offered)
				message = forModel(tx, envelope).Message
			}
		})
	}
	return message, err
}

func nextSteer(tx *store.Tx, child *store.Child) *store.Message {
	steers := tx.PendingSteers(child.ID)
	if i := slices.IndexFunc(steers, func(m *store.Message) bool { return m.State == store.Waiting }); i >= 0 && !child.Interrupted {
		return steers[i]
	}
	return nil
}

// SteerRefused has an offered message wait again.
func (j *Journal) SteerRefused(id string) {
	_ = j.write(func(tx *store.Tx, child *store.Child) {
		if m := tx.Message(child.ID, id); m != nil && m.State == store.Offered {
			tx.Mark(m, store.Waiting)
		}
	})
}

// SteerTaken records that the turn took in a message, and reports whether that is news.
func (j *Journal) SteerTaken(id string) (news bool) {
	_ = j.write(func(tx *store.Tx, child *store.Child) {
		m := tx.Message(child.ID, id)
		if news = m != nil && m.State != store.Taken; news {
			takeIn(tx, m)
		}
	})
	return news
}

// FallBack makes the child one of another provider, in its first turn. seed may be nil.
func (j *Journal) FallBack(d task.Descriptor, seed *fork.Seed) error {
	return j.write(func(tx *store.Tx, child *store.Child) {
		notice := fmt.Sprintf("%s is at its rate limit or quota; falling back to %s.", child.Provider, d.Request.Provider)
		record(tx, child.ID, driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: notice})
		redescribe(tx, child, d, nil)
		tx.MarkAll(child.ID, store.Offered, store.Waiting)
		plant(tx, child, seed)
	})
}

// HasMovedOn reports whether the child has been told to end, or has delegated. In doubt it says yes.
func (j *Journal) HasMovedOn() (moved bool) {
	err := j.read(func(tx *store.Tx, child *store.Child) {
		moved = child.Interrupted || child.Stopping || len(tx.Under(child.ID)) > 0
	})
	return moved || err != nil
}

// HasLiveChildren says no if the store fails.
func (j *Journal) HasLiveChildren() (live bool) {
	_ = j.read(func(tx *store.Tx, child *store.Child) { live = len(tx.LiveUnder(child.ID)) > 0 })
	return live
}

// Orders is Spec.Orders. If the store fails, nothing counts as ordered.
func (j *Journal) Orders() (texts []string) {
	_ = j.ledger.db.View(func(tx *store.Tx) error {
		for _, envelope := range tx.Taken(j.child, kindMessage) {
			texts = append(texts, unseal(tx, envelope).Text)
		}
		return nil
	})
	return texts
}
