package runner

import (
	"context"
	"time"
)

// cancelGrace is how long a provider has to return once it is cancelled. After
// that its runtime is killed.
const cancelGrace = 2 * time.Second

// patiently runs a provider's code, and gives up on it if it is still going
// cancelGrace after ctx has ended.
func patiently[T any](ctx context.Context, work func() (T, error)) (value T, _ error) {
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
	case <-time.After(cancelGrace):
		return value, context.Cause(ctx)
	}
}

// withinGrace runs work for at most cancelGrace, and reports whether it ended.
func withinGrace(work func()) bool {
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	select {
	case <-done:
		return true
	case <-time.After(cancelGrace):
		return false
	}
}
