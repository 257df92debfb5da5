package wake

import (
	"context"
	"maps"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
)

// A Call is one that the host has made to the gateway. No notice is given for what its result
// may bring. A nil *Call does nothing, and is what a nil *Waker begins.
type Call struct {
	waker *Waker
	only  []string // guarded by waker.mu
}

// Begin holds back every notice, until the call narrows that or ends.
func (w *Waker) Begin() *Call {
	if w == nil {
		return nil
	}
	c := &Call{waker: w}
	c.note(func() { w.calls[c], w.called = true, true })
	return c
}

// WaitsFor says that the call will bring the news of these children, and of no other.
func (c *Call) WaitsFor(children ...string) { c.note(func() { c.only = children }) }

// Ends says that the host itself is ending the child, so that is no news.
func (c *Call) Ends(child string) { c.note(func() { c.waker.expected[child] = true }) }

// GivesWork undoes Ends.
func (c *Call) GivesWork(child string) { c.note(func() { delete(c.waker.expected, child) }) }

// Raises says that the call has put a question to the user, or told the model of it.
func (c *Call) Raises(question string) { c.note(func() { c.waker.heard[question] = true }) }

// End withdraws a queued notice for what the call has read. It should return before the
// call does, as the host starts on its queue once the turn is over.
func (c *Call) End(ctx context.Context) {
	if c == nil {
		return
	}
	w := c.waker
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	select {
	case w.looking <- struct{}{}:
		if ctx.Err() == nil { // Else the host is going, or has interrupted the turn.
			w.surveyLocked(ctx)
		}
		<-w.looking
	case <-ctx.Done():
	}
	c.note(func() { delete(w.calls, c) })
	select {
	case w.poke <- struct{}{}:
	default:
	}
}

func (c *Call) note(change func()) {
	if c != nil {
		c.waker.mu.Lock()
		defer c.waker.mu.Unlock()
		change()
	}
}

// attended returns a test for a child whose news a call that is now in flight may bring,
// and whether there has ever been a call.
func (w *Waker) attended() (test func(child string) bool, called bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var children []string
	for c := range w.calls {
		if c.only == nil {
			return func(string) bool { return true }, true
		}
		children = append(children, c.only...)
	}
	return func(child string) bool { return slices.Contains(children, child) }, w.called
}

// hear returns the ids of the matters of which the host needs no telling. An expected
// ending becomes one of those when it comes, so that a later ending is news again.
func (w *Waker) hear(matters []inner.Matter, isRunning func(child string) bool) map[string]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range matters {
		if m.Kind == "notice" && w.expected[m.Child] {
			w.heard[m.ID] = true
		}
	}
	maps.DeleteFunc(w.expected, func(child string, _ bool) bool { return !isRunning(child) })
	return maps.Clone(w.heard)
}
