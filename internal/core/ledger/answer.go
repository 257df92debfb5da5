package ledger

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Answer waits for the result of the work that one message caused.
func (v View) Answer(ctx context.Context, receipt task.Receipt) (answer driver.Result, err error) {
	child, err := v.LookUp(receipt.ID)
	if err != nil {
		return driver.Result{}, err
	}
	var takenAt int64
	hasSchema := false
	err = v.ledger.await(ctx, []string{child.ID}, func() (decided bool, err error) {
		err = v.ledger.db.View(func(tx *store.Tx) error {
			message, child := tx.Message(child.ID, receipt.MessageID), tx.Child(child.ID)
			switch {
			case message == nil || child == nil:
				return driver.Errorf(driver.CodeNotFound, "child %s has no message %q; pass the receipt of a start or a send", receipt.ID, receipt.MessageID)
			case message.State == store.Taken && child.ResultSeq > message.EventSeq: // Until then it can be given back.
				takenAt, hasSchema, decided = message.EventSeq, unseal(tx, message).Schema != nil, true
			case child.Phase == store.Settled:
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
	for event, err := range v.Events(ctx, child.ID, takenAt, true) {
		switch {
		case err != nil:
			return driver.Result{}, err
		case event.Result != nil && hasSchema: // The turns that notices cause have none.
			return validated(*event.Result), nil
		case event.Result != nil:
			answer, betweenTurns = *event.Result, true
		case event.Type == driver.EventEnd, event.Type == driver.EventMessage && betweenTurns && wasSent(event, child):
			return answer, nil
		case event.Type == driver.EventMessage:
			betweenTurns = false
		}
	}
	return answer, nil
}

// validated fails a turn whose owner was of the first release, and so saw no schema.
func validated(result driver.Result) driver.Result {
	if result.StopReason == driver.Completed && result.Structured == nil {
		result.Outcome = driver.Failed(driver.FailureSchema, "An earlier release of the gateway ran this turn, and ignored its schema. Send the message again once the child has settled.")
	}
	return result
}

// wasSent tells a message from above from a notice or a report.
func wasSent(message driver.Event, child task.Child) bool {
	return message.From == child.Parent || policy.IsPerson(message.From)
}
