package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxWindows bounds what one report of a quota may hold.
const maxWindows = 8

func (t *turn) noteQuotaLocked(reported []driver.QuotaWindow) {
	var windows []driver.QuotaWindow
	for _, window := range reported[:min(len(reported), maxWindows)] {
		// JSON could not hold the others.
		if window.UsedPercent >= 0 && window.UsedPercent <= 1e6 && window.ResetsAt.Year() >= 0 && window.ResetsAt.Year() <= 9999 {
			windows = append(windows, driver.QuotaWindow{Name: text.OneLine(window.Name), UsedPercent: window.UsedPercent, ResetsAt: window.ResetsAt.UTC()})
		}
	}
	if windows != nil && !slices.Equal(windows, t.quota) {
		t.quota = windows
		t.journal.SaveQuota(t.Profile, windows)
	}
}

// outlastLimits is exchange, with a wait for each rate limit that lifts within the
// request's WaitForQuota. A fallback that can be had comes first.
func (r *Runner) outlastLimits(t *turn, message driver.Message) (driver.Outcome, error) {
	// The least wait grows, for a server whose clock is behind ours goes on naming a time that has passed.
	for least := time.Second; ; least *= 2 {
		outcome, err := r.exchange(t, message)
		if err != nil || outcome.Failure != driver.FailureRateLimit || t.Request.WaitForQuota == 0 || r.canFallBack(t.hasActed()) {
			return outcome, err
		}
		wait := max(time.Until(outcome.RetryAt), least)
		switch {
		case outcome.RetryAt.IsZero():
			outcome.Diagnostic += " The runtime did not say when the limit lifts, so the child did not wait."
			return outcome, nil
		case wait > t.Request.WaitForQuota-t.limited:
			outcome.Diagnostic += fmt.Sprintf(" The child may wait only %v for quota.", t.Request.WaitForQuota)
			return outcome, nil
		}
		t.limited += wait
		if err := r.sitOut(t, time.Now().Add(wait)); err != nil {
			return driver.Outcome{}, err
		}
		message = t.say("A rate limit cut your last step short, and has now lifted. Go on with the task from where you stopped.")
	}
}

func (t *turn) hasActed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.acted
}

// sitOut ends the runtime, and opens its conversation again when the time has come.
func (r *Runner) sitOut(t *turn, until time.Time) (err error) {
	if !t.InProcess { // That one is no process, and only its session has the turn so far.
		r.Close()
	}
	t.emit(driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: "The turn has met a rate limit, and will go on."})
	t.emit(driver.Event{Type: driver.EventProgress, Text: "Waiting for the rate limit to lift at " + until.Format(time.RFC3339) + "."})
	t.block(t.ctx, func(ctx context.Context) {
		if err = sleepUntil(ctx, until); err == nil {
			err = r.Open(ctx)
		}
	})
	if err != nil {
		return fmt.Errorf("the conversation cannot go on after the rate limit: %w", err)
	}
	return nil
}

// sleepUntil goes by the wall clock, since a timer stands still while the machine sleeps.
func sleepUntil(ctx context.Context, until time.Time) error {
	for until = until.Round(0); time.Now().Before(until); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(time.Until(until), time.Minute)):
		}
	}
	return nil
}
