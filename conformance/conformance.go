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
// The runtime must find its model through OPENAI_BASE_URL, ANTHROPIC_BASE_URL,
// DEEPSEEK_BASE_URL or GOOGLE_GEMINI_BASE_URL. Failing that, put {{MODEL_URL}} and
// {{MODEL_KEY}} in its command line or in Backend.Env. Whatever looks like a
// credential in Backend.Env is replaced by a made-up one. The checks need Linux
// and git; docs/reference/conformance.md lists them.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
	// means one that an ACP agent offers, and a made-up name for other backends.
	OtherModel string
	// ShellTool names the runtime's tool that runs commands, if the suite does not
	// recognise it among those offered to the model.
	ShellTool string
	// Live runs other checks, which need no script, with this process's environment
	// and so with the backend's own model and login. They spend tokens, and
	// ignore the options above.
	Live bool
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
	Detail string `json:"detail"`
	// Expected and Observed have an entry for each thing that went wrong.
	Expected []string `json:"expected,omitempty"`
	Observed []string `json:"observed,omitempty"`
	// Advice says what to try about a failure, if that is known.
	Advice string `json:"advice,omitempty"`
	// Transcript is the end of what the children of a failed check said and did.
	Transcript string `json:"transcript,omitempty"`
	// Runtime is the runtime's name and version, if the check got to hear them.
	Runtime    string `json:"runtime,omitempty"`
	DurationMs int64  `json:"durationMs"`
}

const (
	passed  = "pass"
	failed  = "fail"
	skipped = "skip"
)

// coreGroup holds what every backend must do.
const coreGroup = "core"

// Failed reports whether r fails the run, as a skipped core check does too.
func (r Result) Failed() bool {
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

var checks = slices.Concat(coreChecks, failureChecks, lifecycleChecks, capabilityChecks, filterChecks, permissionChecks, reviewChecks, isolationChecks, gitChecks, continuationChecks, forkChecks)

// TestBackend runs the checks on backend. It returns an error that describes
// every check that failed and every core check that was skipped, or else nil. If
// the backend does not reach the model, that is the only failure reported.
func TestBackend(ctx context.Context, backend seam.Backend, options Options) error {
	all := suite(options.Live)
	selected := slices.DeleteFunc(slices.Clone(all), func(c check) bool {
		return options.Run != nil && !options.Run.MatchString(c.name)
	})
	if len(selected) == 0 {
		return fmt.Errorf("no check has a name that matches %q", options.Run)
	}
	if selected[0].name == all[0].name {
		if err := runChecks(ctx, selected[:1], backend, options); err != nil {
			return err
		}
		selected = selected[1:]
	}
	return runChecks(ctx, selected, backend, options)
}

// suite returns the checks in the order of their groups. If the first one fails,
// the others can say nothing.
func suite(live bool) []check {
	if live {
		return liveChecks
	}
	groups := []string{coreGroup, "lifecycle", "capability", "continuation"}
	all := append([]check{reachCheck}, checks...)
	slices.SortStableFunc(all[1:], func(a, b check) int { return slices.Index(groups, a.group) - slices.Index(groups, b.group) })
	return all
}

func runChecks(ctx context.Context, selected []check, backend seam.Backend, options Options) error {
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
		if ctx.Err() != nil {
			continue // The check was cut short, and has cleaned up.
		}
		if options.Report != nil {
			options.Report(result)
		}
		if result.Failed() {
			failures = append(failures, fmt.Errorf("%s: %s\n\t%s", result.Name, result.Detail, strings.TrimSpace(result.Why+" "+result.Advice)))
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}
