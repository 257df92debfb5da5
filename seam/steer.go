package seam

import (
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/store"
)

// steer offers steering messages to the session, in order, from when it has
// accepted its own message until stop is called. stop fails if an offer is still
// in the provider's hands, where it could reach a later turn.
func (t *turn) steer(session Session, accepted <-chan struct{}) (stop func() error) {
	steerer, ok := session.(Steerer)
	if !ok || !t.plan.Capabilities.Steer {
		return func() error { return nil }
	}
	ctx, cancel := context.WithCancel(t.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-ctx.Done():
		case <-accepted:
			// Whatever ends the steering, what is left becomes the next turn.
			_ = t.service.await(ctx, []string{t.child.ID}, func() (bool, error) { return false, t.offerNext(ctx, steerer) })
		}
	}()
	return func() error {
		cancel()
		_, err := patiently(ctx, func() (any, error) { <-done; return nil, nil })
		return err
	}
}

// offerNext offers one message. Marking it wakes the caller for the next.
func (t *turn) offerNext(ctx context.Context, steerer Steerer) error {
	var offered *store.Message
	next := func(tx *store.Tx, child *store.Child) {
		waiting := deliverable(tx, child)
		offered = nil
		if i := slices.IndexFunc(waiting, func(m *store.Message) bool { return m.Steer }); i >= 0 && !child.Interrupted {
			offered = waiting[i]
		}
	}
	// Most wake-ups bring nothing, and looking takes no lock.
	if err := t.service.viewChild(t.child.ID, next); err != nil || offered == nil {
		return err
	}
	var message Message
	err := t.events.update(func(tx *store.Tx, child *store.Child) {
		if next(tx, child); offered != nil {
			tx.Mark(offered, store.Offered)
			message = forModel(tx, offered)
		}
	})
	if err != nil || offered == nil {
		return err
	}
	if err = steerer.Steer(ctx, message); err != nil {
		_ = t.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
			if m := pendingByID(tx, child, message.ID); m != nil && m.State == store.Offered {
				tx.Mark(m, store.Waiting)
			}
		})
	}
	return err
}

// steered records that the turn took in a message that it was offered.
func (t *turn) steered(id string) {
	_ = t.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
		if m := pendingByID(tx, child, id); m != nil {
			takeIn(tx, m)
			t.sum.add(Event{Type: EventMessage})
		}
	})
}

func pendingByID(tx *store.Tx, child *store.Child, id string) *store.Message {
	for _, m := range tx.Pending(child.ID) {
		if m.ID == id {
			return m
		}
	}
	return nil
}
