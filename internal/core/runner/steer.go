package runner

import (
	"context"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// steer offers steering messages to the session, in order, from when it has
// accepted its own message until stop is called. stop fails if an offer is still
// in the provider's hands, where it could reach a later turn.
func (t *turn) steer(session driver.Session, accepted <-chan struct{}) (stop func() error) {
	steerer, ok := session.(driver.Steerer)
	if !ok || !t.Capabilities.Steer {
		return func() error { return nil }
	}
	ctx, cancel := context.WithCancel(t.ctx)
	done := make(chan error, 1)
	go func() {
		var err error
		select {
		case <-ctx.Done():
		case <-accepted:
			err = t.offerAll(ctx, steerer)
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

// offerAll returns at the first message that the session does not take.
func (t *turn) offerAll(ctx context.Context, steerer driver.Steerer) error {
	for ctx.Err() == nil {
		message, err := t.journal.AwaitSteer(ctx)
		if err != nil {
			return err
		}
		refusal, abandoned := patiently(ctx, cancelGrace, func() (error, error) { return steerer.Steer(ctx, message), nil })
		if abandoned != nil {
			return errSteerStuck
		}
		if refusal != nil {
			t.journal.SteerRefused(message.ID)
			return refusal
		}
	}
	return ctx.Err()
}

// steeredLocked records that the turn took in a message that it was offered.
func (t *turn) steeredLocked(id string) {
	t.endStreamLocked()
	if t.journal.SteerTaken(id) {
		t.sum.Add(driver.Event{Type: driver.EventMessage})
		t.acted = true // Another provider would not get the message.
	}
}
