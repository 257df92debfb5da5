// Package conformance checks what a backend really does.
//
// Each check starts the backend through the seam in a throwaway home and
// workspace, aimed at a scripted model on loopback. It then looks at what
// reached the model, and at what happened to files and processes. A declared
// capability must take effect, and an undeclared one must be refused before
// any model request. No account is needed and no hosted model is involved.
//
// The first checks find out what the backend can do at all. If it lacks one of
// those things, the checks that build on it are blocked: they fail without running.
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
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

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
	// FailFast ends the run at the first result that fails it.
	FailFast bool
	// KnownFailures names checks that are expected to fail. One of them fails the
	// run only if it no longer does, or is blocked.
	KnownFailures []string
	// Report, if set, is given each result, in a fixed order and on the
	// goroutine that called TestBackend.
	Report func(Result)

	patience time.Duration // Tests of a backend that hangs shorten it.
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
	// BlockedBy names the prerequisite for want of which the check was not run.
	// Its Status is then "fail".
	BlockedBy string `json:"blockedBy,omitempty"`
	// Known is set if the check is among Options.KnownFailures, and is not blocked.
	Known bool `json:"known,omitempty"`
	// Detail says what went wrong, or why the check does not apply.
	Detail string `json:"detail"`
	// Expected and Observed have an entry for each thing that went wrong.
	Expected []string `json:"expected,omitempty"`
	Observed []string `json:"observed,omitempty"`
	// Advice says what to try about a failure, or what to build for a skipped check to run, if that is known.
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

// Failed reports whether r fails the run, as a skipped core check does too. For a
// known failure it is the other way round.
func (r Result) Failed() bool {
	fellShort := r.Status == failed || r.Status == skipped && r.Group == coreGroup
	return fellShort != r.Known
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
	// after names the prerequisites that it builds on.
	after []string
	run   func(*trial)
}

var checks = slices.Concat(prerequisiteChecks, coreChecks, failureChecks, lifecycleChecks, capabilityChecks, filterChecks, permissionChecks, reviewChecks, isolationChecks, gitChecks, chatChecks, continuationChecks, forkChecks)

// TestBackend runs the checks on backend. It returns an error that describes
// every result that fails the run, or else nil. If
// the backend does not reach the model, that is the only failure reported.
func TestBackend(ctx context.Context, backend seam.Backend, options Options) error {
	selected := slices.DeleteFunc(slices.Clone(suite(options.Live)), func(c check) bool {
		return options.Run != nil && !options.Run.MatchString(c.name)
	})
	if len(selected) == 0 {
		return fmt.Errorf("no check has a name that matches %q", options.Run)
	}
	for _, name := range options.KnownFailures {
		if err := mayBeKnown(name); err != nil {
			return err
		}
	}
	return (&examination{backend: backend, options: options}).run(ctx, selected)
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
