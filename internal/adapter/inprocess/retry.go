package inprocess

import (
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	maxRetries = 3
	// firstBackoff doubles with each retry, and each wait varies by a quarter.
	firstBackoff = 200 * time.Millisecond
	// maxRetryAfter is the longest that a server may ask for and be waited on.
	maxRetryAfter = time.Minute
)

// A politeBackOff waits at least as long as the server's Retry-After.
type politeBackOff struct {
	backoff.BackOff
	// retryAfter is that of the latest fault.
	retryAfter time.Duration
}

func newPoliteBackOff() *politeBackOff {
	doubling := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstBackoff), backoff.WithMultiplier(2), backoff.WithRandomizationFactor(0.25),
		backoff.WithMaxElapsedTime(0)) // A slow request loses no retry.
	return &politeBackOff{BackOff: backoff.WithMaxRetries(doubling, maxRetries)}
}

func (b *politeBackOff) NextBackOff() time.Duration {
	wait := b.BackOff.NextBackOff()
	if wait == backoff.Stop || b.retryAfter > maxRetryAfter {
		return backoff.Stop
	}
	return max(wait, b.retryAfter)
}
