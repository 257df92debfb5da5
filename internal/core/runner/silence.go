package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
)

// heldUpAfter is how long the store must have kept a provider waiting for that to be
// no ordinary write.
const heldUpAfter = 100 * time.Millisecond

func silenceTimeout(backend plan.Backend) time.Duration {
	return cmp.Or(backend.SilenceTimeout, 15*time.Minute)
}

// startDeadlines starts the deadlines on silence and on the whole turn.
func (t *turn) startDeadlines() (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	silence := newDeadline(silenceTimeout(t.Backend), "the runtime was silent for %v (silenceTimeout)", t.onSilence, t.heldUp)
	if t.silence = silence; t.Request.Timeout == 0 {
		return silence.stop
	}
	overall := newDeadline(t.Request.Timeout, "the turn ran past its timeout of %v", t.cancel, t.heldUp)
	return func() { silence.stop(); overall.stop() }
}

// heldUp reports whether the provider is waiting for a locked store.
func (t *turn) heldUp() bool {
	since := t.heldSince.Load()
	return since != nil && time.Since(*since) > heldUpAfter
}

// whileRunning takes t.mu for work that may wait for the store, unless the turn is
// over. That is a sign of life, so the silence begins again afterwards.
func (t *turn) whileRunning(work func()) (ran bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return false
	}
	t.heldSince.Store(new(time.Now()))
	defer t.heldSince.Store(nil)
	if work(); t.blocked > 0 || t.checking {
		t.silence.stop()
	} else {
		t.silence.restart()
	}
	return true
}

// pauseSilence lets the runtime be silent while a check runs.
func (t *turn) pauseSilence() (resume func()) {
	t.whileRunning(func() { t.checking = true })
	return func() { t.whileRunning(func() { t.checking = false }) }
}

// onSilence spares a child with live children: it may be waiting for them through
// a gateway of its own, which this turn cannot see.
func (t *turn) onSilence(timeout error) {
	if t.journal.HasLiveChildren() {
		t.whileRunning(func() {})
	} else {
		t.cancel(timeout)
	}
}

// block runs a call that waits for children or a person. The silence deadline
// pauses meanwhile, and the call's context ends with the turn. Outside a turn
// nothing is called.
func (t *turn) block(ctx context.Context, call func(context.Context)) {
	if t == nil || !t.addBlocked(1) {
		return
	}
	defer t.addBlocked(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	call(ctx)
}

func (t *turn) addBlocked(n int) (running bool) {
	return t.whileRunning(func() {
		t.acceptLocked()
		t.blocked += n
		t.journal.SetBlocked(t.blocked > 0)
	})
}
