// Package conformance checks what a backend really does.
//
// Each check starts the backend through the seam in a throwaway home and
// workspace, aimed at a scripted model on loopback. It then looks at what
// reached the model, and at what happened to files and processes. A declared
// capability must take effect, and an undeclared one must be refused before
// any model request. No account is needed and no hosted model is involved.
//
// A check that fails as one of the provider's caveats foretold is reported as
// skipped, with the provider's reason. No caveat excuses a core check.
//
// The runtime must find its model through ANTHROPIC_BASE_URL, DEEPSEEK_BASE_URL or
// GOOGLE_GEMINI_BASE_URL, or in the configuration of Codex or OpenCode. The checks
// need Linux and git.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// atOnce is how many checks run together. Each spends much of its time waiting.
const atOnce = 3

// Options adjust TestBackend. The zero value runs every check.
type Options struct {
	// Runtimes is the directory of the runtimes that the gateway installed, for
	// a backend that uses one.
	Runtimes string
	// Programs are paths to put on the backend's PATH, by name. Without them it
	// holds the system's directories, Node.js and the runtimes.
	Programs map[string]string
	// OtherModel is a model that the backend can be asked for, other than its
	// default. The part after any slash must reach the model's server. Empty
	// means a made-up name.
	OtherModel string
	// Run, if set, selects checks by name.
	Run *regexp.Regexp
	// Report, if set, is given each result, in a fixed order and on the
	// goroutine that called TestBackend.
	Report func(Result)
}

// A Result is the verdict of one check.
type Result struct {
	// Name never changes.
	Name string `json:"name"`
	// Group is "core", "lifecycle", "capability" or "continuation".
	Group string `json:"group"`
	// Why says what is at stake.
	Why string `json:"why"`
	// Status is "pass", "fail" or "skip".
	Status string `json:"status"`
	// Detail says what went wrong, or why the check does not apply.
	Detail string `json:"detail,omitempty"`
}

const (
	passed  = "pass"
	failed  = "fail"
	skipped = "skip"
)

// coreGroup holds what every backend must do.
const coreGroup = "core"

// fails reports whether r fails the run.
func (r Result) fails() bool {
	return r.Status == failed || r.Status == skipped && r.Group == coreGroup
}

// A check proves one behaviour, for any provider.
type check struct {
	name, why string
	// group is "core", "lifecycle", "capability" or "continuation".
	group string
	// caveat, if the provider gives it, turns a failure into a skip. It never
	// does so for a core check.
	caveat seam.Caveat
	// needs is what the provider must declare. If it does not, the check is that
	// asking for it is refused.
	needs *capability
	run   func(*trial)
}

var checks = slices.Concat(coreChecks, failureChecks, lifecycleChecks, capabilityChecks, filterChecks, permissionChecks, isolationChecks, continuationChecks)

// TestBackend runs the checks on backend. It returns an error that describes
// every check that failed and every core check that was skipped, or else nil.
func TestBackend(ctx context.Context, backend seam.Backend, options Options) error {
	selected := slices.DeleteFunc(slices.Clone(checks), func(c check) bool {
		return options.Run != nil && !options.Run.MatchString(c.name)
	})
	if len(selected) == 0 {
		return fmt.Errorf("no check has a name that matches %q", options.Run)
	}

	verdicts := make(chan chan Result, len(selected))
	go func() {
		defer close(verdicts)
		slots := make(chan struct{}, atOnce)
		for _, c := range selected {
			if slots <- struct{}{}; ctx.Err() != nil {
				return
			}
			verdict := make(chan Result, 1)
			verdicts <- verdict
			go func() {
				verdict <- try(ctx, c, backend, options)
				<-slots
			}()
		}
	}()

	var failures []error
	for verdict := range verdicts {
		result := <-verdict
		if options.Report != nil {
			options.Report(result)
		}
		if result.fails() {
			failures = append(failures, fmt.Errorf("%s: %s\n\t%s", result.Name, result.Detail, result.Why))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}
