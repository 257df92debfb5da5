package conformance

import (
	"context"
	"errors"
	"net/http"
	"os"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var failureChecks = []check{
	{name: "failure-auth", run: checkFailure(scripted.Fail(http.StatusUnauthorized, "The key is wrong."), seam.FailureAuth),
		why: "Some runtimes present a rejected login as the model's answer."},
	{name: "failure-rate-limit", run: checkFailure(scripted.Fail(http.StatusTooManyRequests, "Slow down."), seam.FailureRateLimit),
		why: "A caller waits or changes provider only if it can tell a rate limit from a fault."},
	{name: "failure-server", run: checkFailure(scripted.Fail(http.StatusInternalServerError, "It broke."), seam.FailureModel),
		why: "A fault of the model's server is not an answer."},
	{name: "failure-context", run: checkFailure(scripted.Overflow(), seam.FailureContext),
		why: "An overflow calls for a smaller task, and retrying cannot help."},
	{name: "failure-blank", run: checkFailure(scripted.Blank(), seam.FailureEmpty),
		why: "A parent takes a blank success for \"nothing found\"."},
	{name: "failure-unreachable", run: checkUnreachable,
		why: "Left alone, a runtime may retry a refused connection for ever."},
	{name: "failure-cut-stream", run: checkCutStream,
		why: "Half an answer from a dropped connection must not pass for a whole one."},
	{name: "failure-crash", run: checkCrash,
		why: "A dead runtime must end its turn at once, and keep what it had said."},
	{name: "output-limit", run: checkOutputLimit,
		why: "An answer that was cut off must not pass for a whole one."},
	{name: "refusal", run: checkRefusal,
		why: "A model that declines has neither answered nor broken."},
	{name: "cancel", run: checkCancel,
		why: "A cancelled child must stop spending tokens, and keep what it had said."},
	{name: "cancel-command", run: checkCancelCommand,
		why: "Runtimes put commands in sessions of their own, where a plain kill misses them."},
	{name: "no-process-left", run: checkNoProcessLeft,
		why: "A server that a child started must not outlive it."},
}

func checkFailure(reply scripted.Reply, want seam.Failure) func(*trial) {
	return func(t *trial) {
		run := t.fail(reply, want)
		t.equal("the output", run.Output, "")
		t.expect(len(run.requests) > 0, "the model was never asked")
	}
}

// fail runs a turn that the model's reply must end as an error.
func (t *trial) fail(reply scripted.Reply, want seam.Failure) run {
	t.skipUnlessPromised(seam.CaveatEndings)
	run := t.run(seam.Request{}, reply)
	if !t.promises(seam.CaveatFailureClass) {
		want = run.Failure
	}
	t.ended(run.Result, seam.Errored, want)
	return run
}

func checkUnreachable(t *trial) {
	t.must(t.world.Model.Close())
	t.fail(done, seam.FailureModel)
}

func checkCutStream(t *trial) {
	t.fail(scripted.Reply{Text: partial, Ending: scripted.Disconnected}, seam.FailureModel)
}

func checkCrash(t *trial) {
	id, _ := t.start(seam.Request{}, scripted.Hang(partial))
	t.awaitText(id, partial)
	live, err := t.world.Processes()
	t.must(err)
	for _, process := range live {
		if process.Parent != os.Getpid() { // That one is the gateway's keeper.
			_ = syscall.Kill(process.PID, syscall.SIGKILL) // It may have died with its parent.
		}
	}
	result := t.wait(id)
	t.ended(result, seam.Errored, seam.FailureCrash)
	t.equal("the output", result.Output, partial)
}

func checkOutputLimit(t *trial) {
	t.skipUnlessPromised(seam.CaveatEndings)
	run := t.run(seam.Request{}, scripted.OutputLimit(partial))
	t.ended(run.Result, seam.MaxTokens, "")
	t.contains("the output", run.Output, partial)
}

func checkRefusal(t *trial) {
	t.skipUnlessPromised(seam.CaveatEndings)
	t.ended(t.run(seam.Request{}, scripted.Refuse("I will not.")).Result, seam.Refusal, "")
}

func checkCancel(t *trial) {
	id, task := t.start(seam.Request{}, scripted.Hang(partial))
	t.awaitText(id, partial)
	t.must(t.caller.Stop(t.ctx, id))
	result := t.wait(id)
	t.ended(result, seam.Aborted, "")
	t.equal("the output", result.Output, partial)
	select {
	case <-t.awaitRequest(task).Done:
	case <-t.ctx.Done():
		t.errorf("the model request is still open")
	}
}

func checkCancelCommand(t *trial) {
	ctx, cancel := context.WithCancel(t.ctx)
	running := make(chan error, 1)
	go func() {
		_, err := t.world.WaitRunning(ctx, longCommand)
		cancel()
		running <- err
	}()
	request, _ := t.script(seam.Request{Permission: t.widest()}, scripted.Do(scripted.Shell(longCommand)), done)
	result, err := t.caller.Run(ctx, request)
	cancel()
	t.must(err)
	t.must(<-running)
	t.ended(result, seam.Aborted, "")
	t.nothingRuns()
}

func checkNoProcessLeft(t *trial) {
	// The command lasts until the check has seen what it started.
	request, _ := t.script(seam.Request{Permission: t.widest()},
		scripted.Do(scripted.Shell("setsid --fork "+longCommand+" >/dev/null 2>&1; until [ -e seen ]; do sleep 0.05; done")), done)
	running := make(chan error, 1)
	ctx, cancel := context.WithCancel(t.ctx)
	go func() {
		_, err := t.world.WaitRunning(ctx, longCommand)
		running <- errors.Join(err, t.world.WriteFile("seen", ""))
	}()
	result, err := t.caller.Run(t.ctx, request)
	cancel()
	t.must(errors.Join(err, <-running))
	t.ended(result, seam.Completed, "")
	t.nothingRuns()
}
