package runner

import (
	"context"
	"math"
	"time"
)

// cancelGrace is how long a provider has to return once it is cancelled. After
// that its runtime is killed.
const cancelGrace = 2 * time.Second

// grace is cancelGrace, but for a far child: to kill its link would leave it running.
func (s *setup) grace() time.Duration {
	if s.Description.Remote != nil {
		return math.MaxInt64
	}
	return cancelGrace
}

// patiently runs a provider's code, and gives up on it if it is still going when the
// grace has passed after ctx's end.
func patiently[T any](ctx context.Context, grace time.Duration, work func() (T, error)) (value T, _ error) {
	type answer struct {
		value T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		value, err := work()
		done <- answer{value, err}
	}()
	select {
	case a := <-done:
		return a.value, a.err
	case <-ctx.Done():
	}
	select {
	case a := <-done:
		return a.value, a.err
	case <-time.After(grace):
		return value, context.Cause(ctx)
	}
}

// within waits for work to end, for at most the grace.
func within(grace time.Duration, work func()) {
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	select {
	case <-done:
	case <-time.After(grace):
	}
}
