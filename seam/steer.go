package seam

import (
	"context"
	"errors"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// steer offers steering messages to the session, in order, from when it has
// accepted its own message until stop is called. stop fails if an offer is still
// in the provider's hands, where it could reach a later turn.
func (t *turn) steer(session Session, accepted <-chan struct{}) (stop func() error) {
	steerer, ok := session.(Steerer)
	if !ok || !t.a.plan.Capabilities.Steer {
		return func() error { return nil }
	}
	ctx, cancel := context.WithCancel(t.ctx)
	done := make(chan error, 1)
	go func() {
		var err error
		select {
		case <-ctx.Done():
		case <-accepted:
			err = t.a.service.await(ctx, []string{t.a.child.ID}, func() (bool, error) { return false, t.offerNext(ctx, steerer) })
		}
		done <- err
	}()
	return func() error {
		cancel()
		// Whatever else has ended the steering, what is left becomes the next turn.
		if err := <-done; errors.Is(err, errSteerStuck) {
			return err
		}
		return nil
	}
}

var errSteerStuck = errors.New("it did not finish taking a steer")

// offerNext offers one message. Marking it wakes the caller for the next.
func (t *turn) offerNext(ctx context.Context, steerer Steerer) error {
	var offered *store.Message
	next := func(tx *store.Tx, child *store.Child) {
		steers := tx.PendingSteers(child.ID)
		offered = nil
		if i := slices.IndexFunc(steers, func(m *store.Message) bool { return m.State == store.Waiting }); i >= 0 && !child.Interrupted {
			offered = steers[i]
		}
	}
	// Most wake-ups bring nothing, and looking takes no lock.
	if err := t.a.service.viewChild(t.a.child.ID, next); err != nil || offered == nil {
		return err
	}
	var message Message
	err := t.a.events.update(func(tx *store.Tx, child *store.Child) {
		next(tx, child)
		if offered != nil {
			tx.Mark(offered, store.Offered)
			message = forModel(tx, offered)
		}
	})
	if err != nil || offered == nil {
		return err
	}
	refusal, abandoned := patiently(ctx, func() (error, error) { return steerer.Steer(ctx, message), nil })
	if abandoned != nil {
		return errSteerStuck
	}
	if refusal != nil {
		_ = t.a.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
			if m := tx.Message(child.ID, message.ID); m != nil && m.State == store.Offered {
				tx.Mark(m, store.Waiting)
			}
		})
	}
	return refusal
}

// steered records that the turn took in a message that it was offered.
func (t *turn) steered(id string) {
	t.endStream()
	_ = t.a.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
		if m := tx.Message(child.ID, id); m != nil && m.State != store.Taken {
			takeIn(tx, m)
			t.sum.add(Event{Type: EventMessage})
			t.acted = true // Another provider would not get the message.
		}
	})
}
