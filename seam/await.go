package seam

import (
	"context"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// cancelGrace is how long a provider has to return once it is cancelled. After
// that its runtime is killed.
const cancelGrace = 2 * time.Second

// await calls look at once, and again whenever one of the store's topics may
// have changed, until look is done or fails, or ctx ends.
func (s *Service) await(ctx context.Context, topics []string, look func() (done bool, err error)) error {
	return s.awaitOr(ctx, topics, nil, look)
}

// awaitOthers is await for a look that depends on other processes being alive.
func (s *Service) awaitOthers(ctx context.Context, topics []string, look func() (done bool, err error)) error {
	defer s.keepVigil()()
	return s.await(ctx, topics, look)
}

// awaitOr is await that also looks at each tick.
func (s *Service) awaitOr(ctx context.Context, topics []string, tick <-chan time.Time, look func() (bool, error)) error {
	changed, stop := s.db.Watch(topics...)
	defer stop()
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Service) viewChild(id string, read func(*store.Tx, *store.Child)) error {
	return s.db.View(func(tx *store.Tx) error {
		child, err := find(tx, id)
		if err == nil {
			read(tx, child)
		}
		return err
	})
}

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
