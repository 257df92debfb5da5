package ledger

import (
	"context"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
)

// Interrupt ends the child's running turn, and returns when it has ended.
func (v View) Interrupt(ctx context.Context, id string) error {
	return v.order(ctx, id, func(tx *store.Tx, child *store.Child) []*store.Child {
		interrupt(tx, child)
		return []*store.Child{child}
	}, func(tx *store.Tx, was, now *store.Child) bool {
		if was.Phase == store.Starting && was.Stopping {
			return now.Activation == was.Activation
		}
		aboutToSettle := now.Phase == store.Idle && modeOf(now) != task.ChatMode && finished(tx, now)
		return now.TurnSeq == was.TurnSeq && (now.Interrupted || aboutToSettle)
	})
}

// Stop ends the child and everything below it, and returns when their processes are gone.
func (v View) Stop(ctx context.Context, id string) error {
	return v.order(ctx, id, stop, func(_ *store.Tx, was, now *store.Child) bool { return now.Activation == was.Activation })
}

// order leaves an order in the records of some children, and waits until it is
// no longer pending for any of them.
func (v View) order(ctx context.Context, id string, give func(*store.Tx, *store.Child) []*store.Child, pending func(tx *store.Tx, was, now *store.Child) bool) error {
	var ordered []*store.Child
	err := v.ledger.writeVital(v.addressing(id, func(tx *store.Tx, child *store.Child) error { ordered = give(tx, child); return nil }))
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, 3*stopPatience)
	defer cancel()
	err = v.ledger.await(patience, idsOf(ordered), func() (bool, error) {
		err := v.ledger.db.View(func(tx *store.Tx) error {
			ordered = slices.DeleteFunc(ordered, func(was *store.Child) bool {
				now := tx.Child(was.ID)
				return now == nil || !pending(tx, was, now)
			})
			return nil
		})
		return len(ordered) == 0, err
	})
	if err != nil && patience.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("the process that owns child %s does not respond; the order stands, so resume or kill that process", ordered[0].ID)
	}
	return err
}
