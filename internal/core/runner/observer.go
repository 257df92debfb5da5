package runner

import (
	"sync"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An Observer shows a turn's events to someone who may be slow, in order and one at a
// time. A nil Observer shows nothing.
type Observer struct {
	showing chan struct{} // held while show runs
	show    func(driver.Event)

	mu      sync.Mutex
	unshown []driver.Event
}

// NewObserver returns nil if show is nil.
func NewObserver(show func(driver.Event)) *Observer {
	if show == nil {
		return nil
	}
	return &Observer{show: show, showing: make(chan struct{}, 1)}
}

// add never waits for show.
func (o *Observer) add(event driver.Event) {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.unshown = append(o.unshown, event)
	}
}

// flush returns when every event so far has been shown. The provider's goroutines call
// it as they emit, so the activation never waits for an observer.
func (o *Observer) flush() { o.showAll(false) }

// Close shows the rest, and nothing after that. It is for whoever asked for the turn.
func (o *Observer) Close() { o.showAll(true) }

func (o *Observer) showAll(last bool) {
	if o == nil {
		return
	}
	o.showing <- struct{}{}
	defer func() { <-o.showing }()
	o.mu.Lock()
	events := o.unshown
	o.unshown = nil
	o.mu.Unlock()
	for _, event := range events {
		o.show(event)
	}
	if last {
		o.show = func(driver.Event) {}
	}
}
