package conformance

import (
	"net/http"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var (
	wrongKey    = scripted.Fail(http.StatusUnauthorized, "The key is wrong.")
	rateLimited = scripted.Fail(http.StatusTooManyRequests, "Slow down.")
)

var failureChecks = []check{
	{name: "failure-auth", group: coreGroup, after: []string{tellsFailure}, run: checkFailure(wrongKey, seam.FailureAuth),
		why: "Some runtimes present a rejected login as the model's answer."},
	{name: "failure-rate-limit", group: coreGroup, after: []string{tellsFailure}, run: func(t *trial) { checkFailure(t.rateLimit(), seam.FailureRateLimit)(t) },
		why: "A rate limit is not an answer, and must not be waited out in silence."},
	{name: "failure-server", group: coreGroup, after: []string{tellsFailure}, run: checkFailure(scripted.Fail(http.StatusInternalServerError, "It broke."), seam.FailureModel),
		why: "A fault of the model's server is not an answer."},
	{name: "failure-context", group: coreGroup, after: []string{tellsFailure}, run: checkFailure(scripted.Overflow(), seam.FailureContext),
		why: "An overflow calls for a smaller task, and retrying cannot help."},
	{name: "failure-blank", group: coreGroup, run: checkFailure(scripted.Blank(), seam.FailureEmpty),
		why: "A parent takes a blank success for \"nothing found\"."},
	{name: "failure-unreachable", group: coreGroup, after: []string{tellsFailure}, run: checkUnreachable,
		why: "Left alone, a runtime may retry a refused connection for ever."},
	{name: "failure-cut-stream", group: coreGroup, after: []string{tellsFailure}, run: checkCutStream,
		why: "Half an answer from a dropped connection must not pass for a whole one."},
	{name: "failure-class", group: capabilityGroup, caveat: seam.CaveatFailureClass, after: []string{tellsFailure}, run: checkFailureClass,
		why: "A caller logs in, waits or splits the task only if it can tell these failures apart."},
	{name: "retry-time", group: capabilityGroup, after: []string{tellsFailure}, run: checkRetryTime,
		why: "A turn that waits for a rate limit to lift sleeps until the time that the provider names."},
	{name: "output-limit", group: capabilityGroup, caveat: seam.CaveatEndings, run: checkOutputLimit,
		why: "An answer that was cut off must not pass for a whole one."},
	{name: "refusal", group: capabilityGroup, caveat: seam.CaveatEndings, run: checkRefusal,
		why: "A model that declines has neither answered nor broken."},
}

// rateLimit names a time for the gateway's own agent, which would otherwise wait for a minute.
func (t *trial) rateLimit() scripted.Reply {
	if t.declared.InProcess {
		return scripted.RateLimit(0)
	}
	return rateLimited
}

func checkFailure(reply scripted.Reply, want seam.Failure) func(*trial) {
	return func(t *trial) {
		t.expect(len(t.fail(reply, want).requests) > 0, "the model was never asked, want the failure to come from its reply")
	}
}

// fail runs a turn that the model's reply must end as an error, whatever the
// provider's caveats. A provider that vouches for its classes is held to them too.
func (t *trial) fail(reply scripted.Reply, want seam.Failure) run {
	run := t.run(seam.Request{}, reply)
	if _, unsure := t.declared.Caveats[seam.CaveatFailureClass]; unsure {
		t.ended(run.Result, seam.Errored, run.Failure)
	} else {
		t.classified(run, reply, want)
	}
	return run
}

func (t *trial) classified(run run, reply scripted.Reply, want seam.Failure) {
	t.ended(run.Result, seam.Errored, want)
	if reply.Ending != scripted.Disconnected {
		t.equal("the output of a failed turn", run.Output, "")
	}
}

// checkFailureClass shows what is behind a provider's caveat about its classes.
func checkFailureClass(t *trial) {
	t.classified(t.run(seam.Request{}, wrongKey), wrongKey, seam.FailureAuth)
	t.classified(t.run(seam.Request{}, t.rateLimit()), t.rateLimit(), seam.FailureRateLimit)
	t.classified(t.run(seam.Request{}, scripted.Overflow()), scripted.Overflow(), seam.FailureContext)
}

func checkRetryTime(t *trial) {
	if _, unsure := t.declared.Caveats[seam.CaveatFailureClass]; unsure {
		t.skip("the provider does not vouch for telling a rate limit from other failures")
	}
	const wait, rounding = 2 * time.Second, time.Second // Short, as a runtime may wait it out before each retry.
	began := time.Now()
	at := t.run(seam.Request{}, scripted.RateLimit(int(wait.Seconds()))).RetryAt
	if at.IsZero() {
		t.skip("the provider names no time for a plain Retry-After")
	}
	t.expect(at.After(began.Add(wait-rounding)) && at.Before(time.Now().Add(wait+rounding)),
		"the limit is said to lift in %s, want %s after the model's refusal, or no time", time.Until(at).Round(time.Second), wait)
}

func checkUnreachable(t *trial) {
	t.must(t.world.Model.Close())
	t.fail(done, seam.FailureModel)
}

func checkCutStream(t *trial) {
	checkFailure(scripted.Reply{Text: partial, Ending: scripted.Disconnected}, seam.FailureModel)(t)
}

func checkOutputLimit(t *trial) {
	run := t.run(seam.Request{}, scripted.OutputLimit(partial))
	t.ended(run.Result, seam.MaxTokens, "")
	t.contains("the output", run.Output, partial)
}

func checkRefusal(t *trial) {
	t.ended(t.run(seam.Request{}, scripted.Refuse("I will not.")).Result, seam.Refusal, "")
}
