package ledger

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A WaitingMessage is one that no turn has taken yet. Its images have no data.
type WaitingMessage struct {
	driver.Message
	// From is as in an Event.
	From  string `json:"from"`
	Steer bool   `json:"steer"`
	// Held is set if it waits for the next send or resume.
	Held bool `json:"held"`
	// Removable is set if Withdraw would take it back.
	Removable bool `json:"removable"`
}

// Mailbox returns the messages that wait for the child, oldest first.
func (v View) Mailbox(id string) (waiting []WaitingMessage, err error) {
	err = v.read(id, func(tx *store.Tx, child *store.Child) error {
		for _, envelope := range tx.Pending(child.ID) {
			waiting = append(waiting, WaitingMessage{
				Message: withoutData(forModel(tx, envelope).Message), From: authorOf(envelope),
				Steer: envelope.Steer, Held: envelope.State == store.Held, Removable: checkRemovable(child, envelope) == nil,
			})
		}
		return nil
	})
	return waiting, err
}

// Message returns a message to the child, taken or not, with its images' data.
func (v View) Message(id, messageID string) (message driver.Message, err error) {
	err = v.read(id, withMessage(messageID, func(tx *store.Tx, _ *store.Child, envelope *store.Message) error {
		message = forModel(tx, envelope).Message
		return nil
	}))
	return message, err
}

// Withdraw removes a waiting message, or refuses with CodeConflict if the child
// may have seen it.
func (v View) Withdraw(id, messageID string) error {
	if err := v.caller.MustBePerson("remove a message"); err != nil {
		return err
	}
	return v.write(id, withMessage(messageID, func(tx *store.Tx, child *store.Child, envelope *store.Message) error {
		if err := checkRemovable(child, envelope); err != nil {
			return err
		}
		tx.Discard(envelope)
		tx.Save(child) // For its watchers.
		return nil
	}))
}

func withMessage(id string, work func(*store.Tx, *store.Child, *store.Message) error) func(*store.Tx, *store.Child) error {
	return func(tx *store.Tx, child *store.Child) error {
		if envelope := tx.Message(child.ID, id); envelope != nil {
			return work(tx, child, envelope)
		}
		return driver.Errorf(driver.CodeNotFound, "child %s has no message %q; it may have been removed", child.ID, id)
	}
}

func checkRemovable(child *store.Child, envelope *store.Message) error {
	// An interrupt holds a steer that the turn it is ending may yet take.
	inDoubt := envelope.State == store.Held && envelope.Steer && child.Phase == store.Running
	switch {
	case envelope.Kind != kindMessage:
		return driver.Errorf(driver.CodeInvalidRequest, "that is a %s from a child, and only a sent message can be removed", envelope.Kind)
	case envelope.State == store.Taken, envelope.State == store.Offered, inDoubt:
		return driver.Errorf(driver.CodeConflict, "the agent has already been given that message; send another to correct it")
	}
	return nil
}
