package runner

import (
	"cmp"
	"context"
	"errors"
)

// IsOpen reports whether a runtime is up.
func (r *Runner) IsOpen() bool { return r.runtime != nil }

// Open opens the child's conversation, unless it is open: a new one only if the child
// has never had one. ctx bounds the opening.
func (r *Runner) Open(ctx context.Context) error {
	if r.runtime != nil {
		return nil
	}
	seed := r.setup.Seed
	err := r.open(ctx)
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case seed == nil || seed.Checkpoint == nil || timedOut || isOrdered(err):
		return err
	case err == nil:
		seed.Native = true
		return nil
	}
	// A native fork that fails has had no effect, so the transcript can stand in for it.
	seed.Checkpoint, seed.Setback = nil, r.Masked(err).Message
	return r.open(ctx)
}

func (r *Runner) open(asker context.Context) error {
	opened, provider := &runtime{grace: r.setup.grace()}, r.setup.Backend.Provider
	spec, err := r.spec(opened)
	if err == nil {
		spec, err = r.traced(spec, opened)
	}
	if err != nil {
		return err
	}
	ctx, cancel := r.interruptible(asker)
	defer cancel(nil)
	defer r.setup.startDeadline(cancel, nil).stop()
	_, err = patiently(ctx, opened.grace, func() (any, error) {
		session, err := provider.Open(ctx, spec)
		if err == nil && !opened.adopt(session) {
			_ = session.Close() // It came too late.
		}
		return nil, err
	})
	if err != nil {
		opened.close()
		return cmp.Or(context.Cause(ctx), err)
	}
	r.runtime, r.fresh = opened, false
	return nil
}

// Close returns when all the runtime's processes are gone. It can be opened again.
func (r *Runner) Close() {
	if r.runtime != nil {
		r.runtime.close()
		r.runtime = nil
	}
}
