// Package wake tells a host's conversation that its children have news, when nobody is waiting
// for it. A notice is only a hint on top of the durable mailbox. It holds fixed words and ids,
// and never a child's text, since a host may give it the user's own authority.
package wake

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
)

const (
	// The pauses between two looks, while something is under way and otherwise.
	quickLook = 250 * time.Millisecond
	slowLook  = 2 * time.Second
	// While other children are running, a notice waits until no news has come for
	// lull, so that endings close together share it. It waits no longer than maxGather.
	lull      = 2 * time.Second
	maxGather = 10 * time.Second
	// busyPatience is how long a notice waits for a turn to end, in which the model may
	// yet read the news for itself.
	busyPatience = 30 * time.Second
	// endPatience is how long a call's result may be held up to withdraw a notice.
	endPatience = 5 * time.Second
)

// Config is what a Waker is made from.
type Config struct {
	Host conversations.Host
	// Outstanding is seam.Caller.Outstanding in that conversation.
	Outstanding func(ctx context.Context, conversation string) ([]inner.Matter, error)
	// Enabled is asked before each notice.
	Enabled func() bool
	// Locks is a directory by which the doors of one conversation agree on who wakes it.
	Locks string
	// Log is told of each notice that could not be given or withdrawn.
	Log io.Writer
}

// A Waker looks after the one conversation that its host has open. It is safe for concurrent use.
type Waker struct {
	config Config
	poke   chan struct{}

	// looking is full for a whole look, so a call that ends can withdraw what that look has
	// queued. Unlike with a mutex, it can give up waiting.
	looking chan struct{}
	watch   watch
	sent    int

	mu       sync.Mutex
	calls    map[*Call]bool
	called   bool            // the host has used this door
	expected map[string]bool // children whose next end is no news
	heard    map[string]bool // the ids of matters that a call has dealt with
}

// A watch is what is remembered of one conversation.
type watch struct {
	conversation string
	lock         *lock
	told         map[string]bool // the ids of matters that need no more notice
	queued       []inner.Matter  // those in the last notice, while any is unread

	// The news that is being gathered: how much, and when the first and the last of it came.
	gathered    int
	first, last time.Time
	// After a failure, the next try waits for pause.
	failed time.Time
	pause  time.Duration
}

// New returns a waker, which does nothing until it is Run.
func New(config Config) *Waker {
	return &Waker{config: config, poke: make(chan struct{}, 1), looking: make(chan struct{}, 1), calls: map[*Call]bool{}, expected: map[string]bool{}, heard: map[string]bool{}}
}

// Run wakes the host until ctx ends. A notice that is queued then stays, for when the
// conversation is resumed.
func (w *Waker) Run(ctx context.Context) {
	for {
		select {
		case <-time.After(w.look(ctx)):
		case <-w.poke:
		case <-ctx.Done():
			w.looking <- struct{}{}
			w.watch.lock.release()
			w.watch.lock = nil
			<-w.looking
			return
		}
	}
}

// look returns how long to wait for the next.
func (w *Waker) look(ctx context.Context) time.Duration {
	w.looking <- struct{}{}
	defer func() { <-w.looking }()
	fresh, running := w.surveyLocked(ctx)
	watch, now := &w.watch, time.Now()
	if len(fresh) > watch.gathered {
		if watch.last = now; watch.gathered == 0 {
			watch.first = now
		}
	}
	switch watch.gathered = len(fresh); {
	case len(fresh) == 0 && !running, now.Sub(watch.failed) < watch.pause:
		return slowLook
	case len(fresh) == 0, running && now.Sub(watch.last) < lull && now.Sub(watch.first) < maxGather:
		return quickLook
	}
	switch presence := w.config.Host.Presence(); {
	case presence == conversations.Away:
		return slowLook
	case presence == conversations.Ready, now.Sub(watch.first) >= busyPatience:
		w.ringLocked(ctx, fresh)
	}
	return quickLook
}

// surveyLocked returns the news that is still to be told, and whether a child is running.
// It withdraws a notice whose news has all been read.
func (w *Waker) surveyLocked(ctx context.Context) (fresh []inner.Matter, running bool) {
	conversation := w.config.Host.Wakeable()
	if conversation == "" {
		return nil, false
	}
	if conversation != w.watch.conversation {
		w.watch.lock.release()
		w.watch = watch{conversation: conversation}
	}
	// The calls come first. One that ends in between has taken its news by then.
	attended, called := w.attended()
	if called { // A door that is in use knows best what its host is waiting for.
		w.isInChargeLocked()
	}
	matters, err := w.config.Outstanding(ctx, conversation)
	if err != nil { // The host's next call reports it.
		return nil, false
	}
	isRunning := func(child string) bool {
		return slices.ContainsFunc(matters, func(m inner.Matter) bool { return m.Kind == "running" && m.Child == child })
	}
	heard, told := w.hear(matters, isRunning), map[string]bool{}
	for _, m := range matters {
		switch {
		case m.Conversation != conversation:
		case m.Kind == "running":
			running = true
		case heard[m.ID]:
		case w.watch.told[m.ID]:
			told[m.ID] = true
		case m.Kind == "notice" && isRunning(m.Child): // It has been given more work, and will end again.
		case !attended(m.Child):
			fresh = append(fresh, m)
		}
	}
	w.watch.told = told
	if w.watch.queued != nil {
		if w.watch.queued = slices.DeleteFunc(w.watch.queued, func(m inner.Matter) bool { return !told[m.ID] }); len(w.watch.queued) == 0 {
			w.withdrawLocked(ctx)
		}
	}
	return fresh, running
}

// ringLocked gives one notice for the news, in place of any that is still queued.
func (w *Waker) ringLocked(ctx context.Context, fresh []inner.Matter) {
	watch := &w.watch
	if w.config.Enabled() && w.isInChargeLocked() {
		news := slices.Concat(watch.queued, fresh)
		if watch.queued != nil {
			w.withdrawLocked(ctx)
		}
		w.sent++
		if err := w.config.Host.Wake(ctx, watch.conversation, notice(w.sent, news)); err != nil {
			watch.failed, watch.pause = time.Now(), max(2*watch.pause, slowLook)
			w.logf("%s could not be woken, so its next call will say what is unread: %v", watch.conversation, err)
			return
		}
		watch.queued = news
	}
	for _, m := range fresh {
		watch.told[m.ID] = true
	}
	watch.gathered, watch.pause = 0, 0
}

// isInChargeLocked says yes to one door of the conversation, as a host can have several.
func (w *Waker) isInChargeLocked() (inCharge bool) {
	if inCharge = w.watch.lock != nil; !inCharge {
		w.watch.lock, inCharge = tryLock(w.config.Locks, w.watch.conversation)
	}
	return inCharge
}

func (w *Waker) withdrawLocked(ctx context.Context) {
	err := w.config.Host.Withdraw(ctx, w.watch.conversation, opening)
	if ctx.Err() != nil { // The next look has more time.
		return
	}
	if w.watch.queued = nil; err != nil {
		w.logf("a notice to %s could not be withdrawn: %v", w.watch.conversation, err)
	}
}

func (w *Waker) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(w.config.Log, format+"\n", args...) // There is nowhere else to say it.
}
