package seam

import (
	"context"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Interrupt ends the child's running turn, and returns when it has ended. The
// child and its descendants stay. Messages accepted so far wait for the next
// send. It does nothing to a settled child.
func (c *Caller) Interrupt(ctx context.Context, id string) error {
	return c.order(ctx, id, func(tx *store.Tx, child *store.Child) []*store.Child {
		interrupt(tx, child)
		return []*store.Child{child}
	}, func(tx *store.Tx, was, now *store.Child) bool {
		aboutToSettle := now.Phase == phaseIdle && Mode(now.Mode) != ChatMode && finished(tx, now)
		return now.TurnSeq == was.TurnSeq && (now.Interrupted || aboutToSettle)
	})
}

// Stop ends the child and everything below it, children first, and returns when
// their processes are gone. A continuable child can still be resumed afterwards.
func (c *Caller) Stop(ctx context.Context, id string) error {
	return c.order(ctx, id, stop, func(_ *store.Tx, was, now *store.Child) bool { return now.Activation == was.Activation })
}

// order leaves an order in the records of some children, and waits until it is
// no longer pending for any of them.
func (c *Caller) order(ctx context.Context, id string, give func(*store.Tx, *store.Child) []*store.Child, pending func(tx *store.Tx, was, now *store.Child) bool) error {
	s := c.service
	var ordered []*store.Child
	// First, or a child that crashed would seem to have been stopped.
	if err := s.recoverAll(); err != nil {
		return err
	}
	err := c.update(id, func(tx *store.Tx, child *store.Child) error { ordered = give(tx, child); return nil })
	if err != nil {
		return err
	}
	ids := idsOf(ordered)
	patience, cancel := context.WithTimeout(ctx, 3*stopPatience)
	defer cancel()
	err = s.awaitOthers(patience, ids, func() (bool, error) {
		if err := s.recover(these(ids...)); err != nil {
			return false, err
		}
		err := s.db.View(func(tx *store.Tx) error {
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

func idsOf(children []*store.Child) []string {
	ids := make([]string, len(children))
	for i, child := range children {
		ids[i] = child.ID
	}
	return ids
}
