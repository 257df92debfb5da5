package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// atOnce is how many checks run together. Each spends much of its time waiting.
const atOnce = 3

// An examination is one run of the suite on one backend.
type examination struct {
	backend seam.Backend
	options Options
	// missing are the prerequisites that have failed.
	missing  []string
	failures []error
	blocked  []string
}

// stage orders the checks: none starts until those of earlier stages have ended.
func (c check) stage() int {
	switch c.name {
	case reach, liveChecks[0].name:
		return 0
	case replies:
		return 1
	case hasShell, streams, tellsFailure:
		return 2
	}
	return lastStage
}

const lastStage = 3

func (e *examination) run(ctx context.Context, selected []check) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	for stage := range lastStage + 1 {
		for verdict := range e.start(running, slices.DeleteFunc(slices.Clone(selected), func(c check) bool { return c.stage() != stage })) {
			result := <-verdict
			if running.Err() != nil {
				continue // The check was cut short, and has cleaned up.
			}
			if result.Status == failed && result.BlockedBy == "" && stage < lastStage {
				e.missing = append(e.missing, result.Name)
			}
			if e.record(result) && (stage == 0 || e.options.FailFast) {
				stop()
			}
		}
	}
	if len(e.blocked) > 0 {
		e.failures = append(e.failures, fmt.Errorf("blocked until %s can pass: %s", strings.Join(e.missing, " and "), strings.Join(e.blocked, ", ")))
	}
	return errors.Join(append(e.failures, ctx.Err())...)
}

// start runs checks, and yields a place for the result of each, in their order.
func (e *examination) start(ctx context.Context, checks []check) <-chan chan Result {
	verdicts, missing := make(chan chan Result, len(checks)), slices.Clone(e.missing)
	go func() {
		defer close(verdicts)
		slots := make(chan struct{}, atOnce)
		for _, c := range checks {
			if slots <- struct{}{}; ctx.Err() != nil {
				return
			}
			verdict := make(chan Result, 1)
			verdicts <- verdict
			go func() {
				verdict <- try(ctx, c, e.backend, e.options, c.blocker(missing))
				<-slots
			}()
		}
	}()
	return verdicts
}

// record reports a result, and whether it fails the run.
func (e *examination) record(result Result) bool {
	result.Known = result.BlockedBy == "" && slices.Contains(e.options.KnownFailures, result.Name)
	if result.Known && result.Failed() {
		result.Detail, result.Advice = "it is listed as a known failure, and no longer fails", "Take "+result.Name+" out of the known failures."
	}
	if e.options.Report != nil {
		e.options.Report(result)
	}
	if result.BlockedBy != "" {
		e.blocked = append(e.blocked, result.Name)
	} else if result.Failed() {
		e.failures = append(e.failures, fmt.Errorf("%s: %s\n\t%s", result.Name, result.Detail, strings.TrimSpace(result.Why+" "+result.Advice)))
	}
	return result.Failed()
}
