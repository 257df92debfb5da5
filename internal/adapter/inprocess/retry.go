package inprocess

import (
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	maxRetries = 3
	// firstBackoff doubles with each retry up to maxBackoff, and each wait varies by a quarter.
	firstBackoff = 200 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// patience is how long a busy server is waited for in all, if it does not say when
	// to come back, and the longest Retry-After that is waited out.
	patience = time.Minute
)

// A politeBackOff waits at least as long as the server's Retry-After.
type politeBackOff struct {
	backoff.BackOff
	latest  *fault
	retries int
	// waited leaves out the requests themselves, so a slow one loses no retry.
	waited time.Duration
}

func newPoliteBackOff() *politeBackOff {
	return &politeBackOff{BackOff: backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstBackoff), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(maxBackoff), backoff.WithRandomizationFactor(0.25), backoff.WithMaxElapsedTime(0))}
}

func (b *politeBackOff) NextBackOff() time.Duration {
	spent := b.waited >= patience
	if !b.latest.busy() {
		b.retries++
		spent = b.retries > maxRetries
	}
	if spent || b.latest.retryAfter > patience {
		return backoff.Stop
	}
	wait := max(b.BackOff.NextBackOff(), b.latest.retryAfter)
	b.waited += wait
	return wait
}
