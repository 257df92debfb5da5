package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
)

// A timeoutError is the cause of work that ran out of time.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }

const (
	deadlineSteps = 10
	// asleepAfter is how late a timer must be to show that this process was not running.
	asleepAfter = time.Second
)

// A deadline bounds the time that a runtime has had, which is not all the time that
// has passed: while this process is suspended or held up by the store, an answer may
// be waiting unread. So it counts in steps, and leaves out each step in which that happened.
type deadline struct {
	step    time.Duration
	expire  func()
	excused func() bool // may be nil

	mu    sync.Mutex
	timer *time.Timer
	due   time.Time
	left  int // steps; zero while it is stopped
}

// newDeadline returns a running deadline. format words its cause, and takes the limit.
func newDeadline(limit time.Duration, format string, expire func(cause error), excused func() bool) *deadline {
	d := &deadline{step: limit / deadlineSteps, excused: excused, expire: func() { expire(timeoutError(fmt.Sprintf(format, limit))) }}
	d.restart()
	return d
}

// restart gives it all its time again.
func (d *deadline) restart() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.left = deadlineSteps
	d.nextStepLocked()
}

func (d *deadline) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.left = 0
	d.timer.Stop()
}

func (d *deadline) nextStepLocked() {
	if d.due = time.Now().Add(d.step); d.timer == nil {
		d.timer = time.AfterFunc(d.step, d.tick)
	} else {
		d.timer.Reset(d.step)
	}
}

func (d *deadline) tick() {
	if d.count() {
		d.expire()
	}
}

func (d *deadline) count() (expired bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	late := time.Since(d.due)
	if d.left == 0 || late < 0 { // It was stopped or restarted as the timer fired.
		return false
	}
	if late < asleepAfter && (d.excused == nil || !d.excused()) {
		d.left--
	}
	if d.left > 0 {
		d.nextStepLocked()
	}
	return d.left == 0
}

const startOverdue = "the runtime did not get going within %v (startTimeout)"

func startTimeout(backend plan.Backend) time.Duration {
	return cmp.Or(backend.StartTimeout, time.Minute)
}

func (s *setup) startDeadline(cancel context.CancelCauseFunc, excused func() bool) *deadline {
	if timeout := s.Request.Timeout; timeout > 0 && timeout < startTimeout(s.Backend) {
		return newDeadline(timeout, "the runtime did not get going within the timeout of %v", cancel, excused)
	}
	return newDeadline(startTimeout(s.Backend), startOverdue, cancel, excused)
}
