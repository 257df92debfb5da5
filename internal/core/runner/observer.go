package runner

import (
	"sync"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An Observer shows a turn's events to someone who may be slow, in order and one at a
// time. A nil Observer shows nothing.
type Observer struct {
	show func(driver.Event)

	showing chan struct{} // held while show runs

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

// Flush returns when every event so far has been shown. The provider's goroutines
// call it as they emit. Whoever asked for the turn calls it once more after the end,
// so that the activation never waits for an observer.
func (o *Observer) Flush() {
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
}
