package seam

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A timeoutError is the cause of work that ran out of time.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }

// deadline cancels after limit; format takes the limit.
func deadline(limit time.Duration, cancel context.CancelCauseFunc, format string) *time.Timer {
	return time.AfterFunc(limit, func() { cancel(timeoutError(fmt.Sprintf(format, limit))) })
}

const startOverdue = "the runtime did not get going within %v (startTimeout)"

func (a *activation) startDeadline(cancel context.CancelCauseFunc) *time.Timer {
	limit := cmp.Or(a.plan.backend.StartTimeout, time.Minute)
	if timeout := a.plan.Request.Timeout; timeout > 0 && timeout < limit {
		return deadline(timeout, cancel, "the runtime did not get going within the timeout of %v")
	}
	return deadline(limit, cancel, startOverdue)
}

// startDeadlines starts the deadlines on silence and on the whole turn.
func (t *turn) startDeadlines() (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.silence = deadline(t.silenceLimit(), t.onSilence, "the runtime was silent for %v (silenceTimeout)")
	if timeout := t.a.plan.Request.Timeout; timeout > 0 {
		overall := deadline(timeout, t.cancel, "the turn ran past its timeout of %v")
		return func() { t.silence.Stop(); overall.Stop() }
	}
	return func() { t.silence.Stop() }
}

func (t *turn) silenceLimit() time.Duration {
	return cmp.Or(t.a.plan.backend.SilenceTimeout, 15*time.Minute)
}

// resetSilence needs t.mu held.
func (t *turn) resetSilence() {
	if t.blocked > 0 || t.over {
		t.silence.Stop()
	} else {
		t.silence.Reset(t.silenceLimit())
	}
}

// onSilence spares a child with live children: it may be waiting for them through
// a gateway of its own, which this turn cannot see.
func (t *turn) onSilence(timeout error) {
	s, id, waiting := t.a.service, t.a.child.ID, false
	children := func(tx *store.Tx) []*store.Child { return tx.LiveUnder(id) }
	err := cmp.Or(s.recover(children), s.viewChild(id, func(tx *store.Tx, _ *store.Child) { waiting = len(children(tx)) > 0 }))
	if err != nil || !waiting {
		t.cancel(timeout)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.resetSilence()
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
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return false
	}
	t.accept()
	t.blocked += n
	t.resetSilence()
	_ = t.a.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
		child.Blocked = t.blocked > 0
		tx.Save(child)
	})
	return true
}
