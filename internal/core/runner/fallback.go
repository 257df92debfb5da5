package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// withFallbacks makes an attempt, on one provider after another if it is the child's
// first turn and they are out of quota.
func (r *Runner) withFallbacks(attempt func() report) report {
	fallbacks := r.setup.Fallbacks
	r.setup.Fallbacks, r.untried = nil, len(fallbacks)
	defer func() { r.untried = 0 }()
	last := attempt()
	attempts := attemptsOf(last.Result)
	for _, next := range fallbacks {
		if last.Failure != driver.FailureRateLimit || !r.canFallBack(last.acted) {
			break
		}
		r.untried--
		if err := r.switchTo(next); err != nil {
			attempts = append(attempts, driver.Attempt{Provider: next.Request.Provider, Outcome: r.setup.conclude(driver.Outcome{}, err)})
			continue
		}
		earlier := last
		last = attempt()
		last.follows(earlier)
		last.accepted = true // The first provider has accepted it.
		last.Handed = slices.Concat(earlier.Handed, last.Handed)
		attempts = append(attempts, attemptsOf(last.Result)...)
	}
	if len(attempts) > 1 {
		last.Attempts = attempts
	}
	if rest := r.setup.Request.Fallback; last.Failure == driver.FailureRateLimit && len(rest) > 0 && (last.acted || fallbacks == nil) {
		last.advise(fmt.Sprintf(" It had already done work, so it was not run again elsewhere; a fork on %s can carry that on.", rest[0]))
	}
	return last
}

func (r *Runner) canFallBack(acted bool) bool {
	return r.untried > 0 && !acted && r.ctx.Err() == nil && !r.config.Journal.HasMovedOn()
}

// follows adds what an earlier attempt has cost.
func (r *report) follows(earlier report) {
	r.Usage, r.DurationMs = transcript.Sum(earlier.Usage, r.Usage), earlier.DurationMs+r.DurationMs
}

// advise ends the diagnostic with words that are never clipped.
func (r *report) advise(advice string) {
	r.Diagnostic = text.Clip(r.Diagnostic, fault.MaxDiagnostic-len(advice)) + advice
}

func attemptsOf(result driver.Result) []driver.Attempt {
	if result.Structured = nil; result.Attempts != nil {
		return result.Attempts
	}
	return []driver.Attempt{{Provider: result.Provider, Outcome: result.Outcome, Usage: result.Usage}}
}

// hasEffect reports whether an event makes its turn unsafe to run again. What a
// read-only child does with its runtime's own tools changes nothing.
func hasEffect(event driver.Event, permission driver.Permission) bool {
	switch {
	case event.Type == driver.EventApproval:
		return event.Approval != nil && event.Approval.Allowed
	case event.Type != driver.EventToolCall:
		return false
	}
	return event.Tool == nil || event.Tool.Kind == "" || event.Tool.Kind != driver.GroupRead && permission != driver.ReadOnly
}

// switchTo makes the child one of another provider, or leaves it as it was.
func (r *Runner) switchTo(next *plan.Plan) error {
	r.Close()
	previous := r.setup.Plan
	r.follow(next, true)
	if err := r.Open(context.Background()); err != nil {
		err = fmt.Errorf("it did not start: %s", r.Masked(err).Message)
		r.follow(previous, false)
		return err
	}
	r.notices = next.Notices
	return r.config.Journal.FallBack(next.Descriptor, next.Seed)
}
