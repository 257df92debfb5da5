package store

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	// patience is the longest wait for another process's lock.
	patience = 30 * time.Second
	// leastPatience holds even for a context that has ended, since a busy store is
	// locked for a moment all the time.
	leastPatience = time.Second
)

// persist repeats attempt while it finds the store locked.
func persist(ctx context.Context, attempt func() error) error {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(time.Millisecond), backoff.WithMaxInterval(50*time.Millisecond), backoff.WithMaxElapsedTime(patience))
	return backoff.Retry(func() error {
		err := attempt()
		if errors.Is(err, ErrBusy) && (ctx.Err() == nil || pauses.GetElapsedTime() < leastPatience) {
			return err
		}
		return backoff.Permanent(err)
	}, pauses)
}
