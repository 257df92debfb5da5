package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A trial is one run of one check, in a world of its own. Like a testing.T, it
// collects problems, and can end the check's goroutine early.
type trial struct {
	ctx      context.Context
	world    *scratch.World
	backend  seam.Backend
	options  Options
	declared seam.Description
	// tools are the gateway's, for the children that start from now on.
	tools   []seam.Tool
	service *seam.Service
	caller  driver
	// newest is the child that was last given its tools, as a caller.
	newest atomic.Pointer[seam.Caller]
	tasks  tasks

	// limit is the time that the whole check has, and awaited what it last began to wait for.
	limit   time.Duration
	awaited string
	gaveUp  bool

	// blocker is the prerequisite that the check lacks, if any.
	blocker  string
	problems []problem
	skipped  string
	evidence evidence
}

// A problem is one thing that a check found wrong.
type problem struct{ sentence, expected, observed string }

func try(ctx context.Context, c check, backend seam.Backend, options Options, blocker string) Result {
	began, limit := time.Now(), checkLimit
	if options.Live {
		limit = liveLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	t := &trial{ctx: ctx, backend: backend, options: options, limit: limit, blocker: blocker, awaited: "the backend to say what it can do"}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		t.perform(c)
	}()
	<-ended

	result := Result{Name: c.name, Group: c.group, Why: c.why, Status: passed, Runtime: t.evidence.runtime, DurationMs: time.Since(began).Milliseconds()}
	if len(t.problems) > 0 {
		result.Status, result.Detail = failed, t.complaints("\n")
		result.Transcript, result.Advice = t.evidence.transcript, t.evidence.advice
		for _, p := range t.problems {
			result.Expected, result.Observed = append(result.Expected, p.expected), append(result.Observed, p.observed)
		}
	} else if t.skipped != "" {
		result.Status, result.Detail = skipped, t.skipped
		if c.name == suggested && !c.needs.declared(t.declared.Capabilities) {
			result.Advice = t.lesson(c)
		}
	} else if blocker != "" {
		result.Status, result.BlockedBy, result.Detail = failed, blocker, "not run, as it needs the check "+blocker+" to pass"
	}
	return result
}

func (t *trial) perform(c check) {
	if t.blocker != "" && c.needs == nil { // Any other may yet turn out not to apply.
		return
	}
	var err error
	t.world, err = scratch.New(scratch.Options{Script: t.reply, Runtimes: t.options.Runtimes, Programs: t.options.Programs})
	t.must(err)
	defer func() { t.must(t.world.Close()) }()
	t.aim()
	t.open()
	defer func() {
		t.gatherEvidence(c)
		t.must(t.service.Close())
		t.nothingRuns()
	}()
	t.declared, err = t.service.Describe(t.ctx, t.backend.Name)
	t.must(err)

	if c.needs != nil && !c.needs.declared(t.declared.Capabilities) {
		t.refused(c.needs.request, seam.CodeUnsupportedCapability)
		t.skip("not declared, and refused before any model request")
	}
	if t.blocker != "" {
		return
	}
	defer t.excuse(c) // Before the cleaning up, whose problems no caveat covers.
	c.run(t)
}

// excuse turns the problems that the provider foretold into a skip.
func (t *trial) excuse(c check) {
	reason, given := t.declared.Caveats[c.caveat]
	if given && c.group != coreGroup && len(t.problems) > 0 && t.ctx.Err() == nil {
		t.skipped = fmt.Sprintf("the provider's caveat %q: %s Observed: %s", c.caveat, reason, t.complaints("; "))
		t.problems = nil
	}
}

func (t *trial) complaints(separator string) string {
	var sentences []string
	for _, p := range t.problems {
		sentences = append(sentences, p.sentence)
	}
	return strings.Join(sentences, separator)
}

func (t *trial) open() {
	service, err := seam.Open(seam.Options{
		Home: t.world.GatewayHome,
		Env:  t.callerEnv(),
		Settings: func() (seam.Settings, error) {
			settings := seam.DefaultSettings()
			settings.MaxDepth = 2 // A child at its cap gets no tools.
			return settings, nil
		},
		Tools: func(child *seam.Caller, _ seam.Reach) []seam.Tool {
			t.newest.Store(child)
			return t.tools
		},
	})
	t.must(err)
	if err := errors.Join(service.Register(t.backend), service.Register(seam.Backend{Name: originName, Provider: origin{}})); err != nil {
		t.must(errors.Join(err, service.Close()))
	}
	t.service, t.caller = service, driver{service.Person(t.world.Workspace)}
}

// reopen leaves nothing of the service but its files.
func (t *trial) reopen() {
	t.must(t.service.Close())
	t.nothingRuns()
	t.open()
}

// levels returns each permission that a request may name, or else only the default.
func (t *trial) levels() []seam.Permission {
	if levels := t.declared.Capabilities.Permissions; len(levels) > 0 {
		return levels
	}
	return []seam.Permission{""}
}

// widest is for checks in which no sandbox may do the provider's work for it.
func (t *trial) widest() seam.Permission {
	widest := t.levels()[0]
	for _, level := range t.levels() {
		if widest.Within(level) {
			widest = level
		}
	}
	return widest
}

// errorf records a problem. A format such as "X is %v, want %v" also says what was
// expected. The place is marked in the format, so that no agent's text can move it.
func (t *trial) errorf(format string, args ...any) {
	const cut = "\x00want\x00"
	sentence := fmt.Sprintf(format, args...)
	observed, expected, _ := strings.Cut(fmt.Sprintf(strings.Replace(format, ", want ", cut, 1), args...), cut)
	t.problems = append(t.problems, problem{sentence, cmp.Or(expected, "that this does not happen"), observed})
}

func (t *trial) expect(ok bool, format string, args ...any) {
	if !ok {
		t.errorf(format, args...)
	}
}

// require is like expect, and ends the check if it fails.
func (t *trial) require(ok bool, format string, args ...any) {
	if !ok {
		t.errorf(format, args...)
		runtime.Goexit()
	}
}

func (t *trial) must(err error) {
	if err != nil && t.ctx.Err() != nil && t.world != nil && !t.gaveUp {
		deadline, _ := t.ctx.Deadline()
		t.timedOut(t.limit, deadline)
	}
	if err != nil {
		t.problems = append(t.problems, problem{err.Error(), "no error", err.Error()})
		runtime.Goexit()
	}
}

func (t *trial) skip(reason string) {
	t.skipped = reason
	runtime.Goexit()
}

func (t *trial) equal(what string, got, want any) {
	t.expect(got == want, "%s is %.400q, want %.400q", what, fmt.Sprint(got), fmt.Sprint(want))
}

func (t *trial) contains(what, got, want string) {
	if !strings.Contains(got, want) {
		t.problems = append(t.problems, problem{
			fmt.Sprintf("%s lacks %q: %.400q", what, want, got), fmt.Sprintf("it holds %q", want), fmt.Sprintf("%s is %.400q", what, got)})
	}
}

func (t *trial) ended(result seam.Result, reason seam.StopReason, failure seam.Failure) {
	if result.StopReason == reason && result.Failure == failure {
		return
	}
	got, want := strings.TrimSpace(string(result.StopReason)+" "+string(result.Failure)), strings.TrimSpace(string(reason)+" "+string(failure))
	t.problems = append(t.problems, problem{
		fmt.Sprintf("the turn ended as %q, want %q; its diagnostic is %q", got, want, result.Diagnostic),
		fmt.Sprintf("%q", want), fmt.Sprintf("the turn ended as %q, with the diagnostic %q", got, result.Diagnostic)})
	runtime.Goexit()
}

func (t *trial) completed(result seam.Result) { t.ended(result, seam.Completed, "") }

func (t *trial) nothingRuns() {
	live, err := t.world.Processes()
	t.must(err)
	t.expect(len(live) == 0, "processes are left: %v", live)
}

func (t *trial) write(name, content string) { t.must(t.world.WriteFile(name, content)) }

func (t *trial) read(path string) string {
	content, err := os.ReadFile(path)
	t.must(err)
	return string(content)
}

func (t *trial) exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
