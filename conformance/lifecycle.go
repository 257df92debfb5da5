package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var lifecycleChecks = []check{
	{name: "cancel-before", group: lifecycleGroup, run: checkCancelBefore,
		why: "A caller that gives up while the runtime starts must not leave it running."},
	{name: "cancel", group: lifecycleGroup, after: []string{streams}, run: checkCancel,
		why: "A cancelled child must stop spending tokens, and keep what it had said."},
	{name: "cancel-heeded", group: lifecycleGroup, after: []string{streams}, run: checkCancelHeeded,
		why: "A runtime that ignores a cancel has to be killed, and loses what it has not saved."},
	{name: "cancel-command", group: lifecycleGroup, after: []string{hasShell}, run: checkCancelCommand,
		why: "Runtimes put commands in sessions of their own, where a plain kill misses them."},
	{name: "cancel-after", group: lifecycleGroup, run: checkCancelAfter,
		why: "A child that has finished must keep its result, and spend nothing more."},
	{name: "failure-crash", group: lifecycleGroup, after: []string{streams}, run: checkCrash,
		why: "A dead runtime must end its turn at once, and keep what it had said."},
	{name: "rollback", group: lifecycleGroup, run: checkRollback,
		why: "A runtime that cannot start must be an error at once, not a child that fails later."},
	{name: "no-process-left", group: lifecycleGroup, after: []string{hasShell}, run: checkNoProcessLeft,
		why: "A server that a child started must not outlive it."},
}

// checkCancelBefore cancels at the first sign of life: a process, or a model request.
func checkCancelBefore(t *trial) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	go func() {
		_, _ = t.world.WaitRunning(ctx, "") // It fails if the request came first.
		cancel()
	}()
	go func() {
		_, _ = t.world.Model.Wait(ctx, nil) // It fails if the process came first.
		cancel()
	}()
	request, _ := t.script(seam.Request{}, scripted.Hang(""))
	result, err := t.caller.Run(ctx, request)
	t.must(context.Cause(t.ctx))
	if err != nil {
		t.require(ctx.Err() != nil, "the start failed before it was cancelled: %v, want it to start", err)
		t.noChild()
	} else {
		t.ended(result, seam.Aborted, "") // The runtime was quicker than the cancel.
	}
	t.nothingRuns()
}

func (t *trial) noChild() {
	children, err := t.caller.List(seam.ScopeAll)
	t.must(err)
	t.equal("the number of listed children", len(children), 0)
}

func checkCancel(t *trial) {
	id, task := t.start(seam.Request{}, scripted.Hang(partial))
	t.awaitText(id, partial)
	t.must(t.caller.Stop(t.ctx, id))
	result := t.wait(id)
	t.ended(result, seam.Aborted, "")
	t.equal("the output", result.Output, partial)
	closed := t.awaitRequest(task).Done
	t.awaited = "the cancel to close the model request"
	select {
	case <-closed:
	case <-t.ctx.Done():
		t.must(t.ctx.Err())
	}
}

// interrupted is a provider whose turns are cancelled behind the seam's back, so
// that the seam does not end a runtime that takes no notice.
type interrupted struct {
	seam.Provider
	seam.Session
	when context.Context
}

func (i interrupted) Open(ctx context.Context, spec seam.Spec) (_ seam.Session, err error) {
	if i.Session, err = i.Provider.Open(ctx, spec); err != nil {
		return nil, err
	}
	return i, nil
}

func (i interrupted) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(i.when, cancel)()
	return i.Session.Turn(ctx, message, emit)
}

func checkCancelHeeded(t *trial) {
	if t.declared.Remote != nil {
		t.skip("the far gateway ends a runtime that takes no notice")
	}
	when, interrupt := context.WithCancel(t.ctx)
	defer interrupt()
	backend := t.backend
	backend.Name, backend.Provider = "interrupted", interrupted{Provider: backend.Provider, when: when}
	t.must(t.service.Register(backend))
	id, task := t.start(seam.Request{Provider: backend.Name}, scripted.Hang(partial))
	t.awaitRequest(task)
	interrupt()
	t.awaitResult(id, "the turn to end after it was cancelled")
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
	t.awaited = "the command " + longCommand + " to run, and its cancelled turn to end"
	result, err := t.caller.Run(ctx, request)
	cancel()
	t.must(err)
	t.must(<-running)
	t.ended(result, seam.Aborted, "")
	t.nothingRuns()
}

func checkCancelAfter(t *trial) {
	run := t.complete(seam.Request{}, done)
	t.must(t.caller.Interrupt(t.ctx, run.ID))
	t.must(t.caller.Stop(t.ctx, run.ID))
	t.completed(t.wait(run.ID))
	t.equal("the turns' outputs", t.outputs(run.ID), done.Text)
	t.equal("the number of model requests", len(t.world.Model.Requests()), 1)
}

func checkCrash(t *trial) {
	id, _ := t.start(seam.Request{}, scripted.Hang(partial))
	t.awaitText(id, partial)
	live, err := t.world.Processes()
	t.must(err)
	if len(live) == 0 {
		t.skip("the backend runs no process while it waits for the model")
	}
	for _, process := range live {
		if process.Parent != os.Getpid() { // That one is the gateway's keeper.
			_ = syscall.Kill(process.PID, syscall.SIGKILL) // It may have died with its parent.
		}
	}
	result := t.wait(id)
	t.ended(result, seam.Errored, seam.FailureCrash)
	t.equal("the output", result.Output, partial)
}

// unstartable is a provider whose programs all fail as they start.
type unstartable struct {
	seam.Provider
	launched atomic.Bool
}

func (u *unstartable) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	launch := spec.Launch
	spec.Launch = func(_ []string, env ...string) (io.ReadWriteCloser, error) {
		u.launched.Store(true)
		return launch([]string{"false"}, env...)
	}
	return u.Provider.Open(ctx, spec)
}

func checkRollback(t *trial) {
	backend, provider := t.backend, &unstartable{Provider: t.backend.Provider}
	backend.Name, backend.Provider = "unstartable", provider
	t.must(t.service.Register(backend))
	request, _ := t.script(seam.Request{Provider: backend.Name}, done)
	result, err := t.caller.Run(t.ctx, request)
	t.must(context.Cause(t.ctx))
	if !provider.launched.Load() {
		t.must(err)
		t.skip("the backend launches no program to start a child")
	}
	t.require(err != nil, "a runtime that never started gave a child that ended as %q, want a failed start", result.StopReason)
	t.noChild()
	t.nothingRuns()
}

func checkNoProcessLeft(t *trial) {
	// The command lasts until the check has seen what it started.
	request, _ := t.script(seam.Request{Permission: t.widest()},
		scripted.Do(scripted.Shell("setsid --fork "+longCommand+" >/dev/null 2>&1; until [ -e seen ]; do sleep 0.05; done")), done)
	running := make(chan error, 1)
	ctx, cancel := context.WithCancel(t.ctx)
	go func() {
		process, err := t.world.WaitRunning(ctx, longCommand)
		if err == nil { // Its directory may be a copy of the workspace.
			err = os.WriteFile(fmt.Sprintf("/proc/%d/cwd/seen", process.PID), nil, 0o600)
		}
		running <- err
	}()
	result, err := t.caller.Run(t.ctx, request)
	cancel()
	t.must(errors.Join(err, <-running))
	t.ended(result, seam.Completed, "")
	t.nothingRuns()
}
