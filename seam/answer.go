package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Answer waits for the result of the work that one message caused. That is the
// child's last result before it settles or turns to a later message, so unlike
// Wait it never gives one sender another's answer. If an interrupt or a crash
// holds the message back, it is the result that says so.
func (c *Caller) Answer(ctx context.Context, receipt Receipt) (answer Result, err error) {
	s := c.service
	child, err := c.lookUp(receipt.ID)
	if err != nil {
		return Result{}, err
	}
	var takenAt int64
	err = s.awaitOthers(ctx, []string{child.ID}, func() (decided bool, err error) {
		if err := s.recover(these(child.ID)); err != nil {
			return false, err
		}
		err = s.db.View(func(tx *store.Tx) error {
			message, child := tx.Message(child.ID, receipt.MessageID), tx.Child(child.ID)
			switch {
			case message == nil || child == nil:
				return Errorf(CodeNotFound, "child %s has no message %q; pass the receipt of a start or a send", receipt.ID, receipt.MessageID)
			case message.State == store.Taken && child.ResultSeq > message.EventSeq: // Until then it can be given back.
				takenAt, decided = message.EventSeq, true
			case child.Phase == phaseSettled:
				answer, decided = latestResult(tx, child), true
			}
			return nil
		})
		return decided, err
	})
	if err != nil || takenAt == 0 {
		return answer, err
	}
	betweenTurns := false
	for event, err := range c.Events(ctx, child.ID, takenAt, true) {
		switch {
		case err != nil:
			return Result{}, err
		case event.Result != nil:
			answer, betweenTurns = *event.Result, true
		case event.Type == EventEnd, event.Type == EventMessage && betweenTurns && wasSent(event, child):
			return answer, nil
		case event.Type == EventMessage:
			betweenTurns = false
		}
	}
	return answer, nil
}

// wasSent tells a message from above from a notice or a report.
func wasSent(message Event, child *store.Child) bool {
	return message.From == child.Parent || isPerson(message.From)
}
