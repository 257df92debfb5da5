package owner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/admit"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An activation is this process's hold on a live child. Its goroutine alone uses the
// runner, and moves the child through the state machine. No field changes once that
// goroutine has begun, but for failure.
type activation struct {
	owner   *Owner
	child   task.Child // as it was admitted
	token   string     // proves that an order comes from inside this child
	journal *ledger.Journal
	runner  *runner.Runner

	// ctx ends when the activation must: the owner is closing, the journal has
	// failed, or whoever asked for the start has left before it was done.
	ctx    context.Context
	cancel context.CancelCauseFunc

	jobs     chan func()   // what a Chat wants done
	released chan struct{} // closed when the activation is over, which publishes failure
	failure  error
}

// activate claims the child and runs it in this process. It returns once the errand
// stands. ready, unless nil, is called when the runtime is up, and may call it all off.
func (o *Owner) activate(ctx context.Context, admitted *admit.Admission, errand ledger.Errand, ready func() error) (_ *activation, _ task.Receipt, err error) {
	if err := o.adopt(); err != nil {
		return nil, task.Receipt{}, err
	}
	a := &activation{owner: o, child: admitted.Child, token: rand.Text(), jobs: make(chan func()), released: make(chan struct{})}
	a.ctx, a.cancel = context.WithCancelCause(o.lifetime)
	if a.journal, err = o.config.Ledger.Claim(ctx, a.child, errand, admitted.Plan.Settings, ledger.Lifetime{Context: a.ctx, End: a.cancel}); err != nil {
		a.cancel(nil)
		o.owned.Done()
		return nil, task.Receipt{}, err
	}
	a.runner = runner.New(a.ctx, runner.Config{
		Journal: a.journal, Trees: o.config.Trees, Env: o.config.Env, Tools: a.tools, Commands: a.commands, Listen: a.listen,
		Marker: proc.Marker{Token: a.token, Child: a.child.ID, Home: o.config.Trees.Home.Path},
	}, a.child, admitted.Plan)
	go func() {
		defer o.owned.Done()
		defer a.announce(admitted.Plan.Settings.OnSettle)
		defer close(a.released)
		defer a.journal.Release()
		defer a.cancel(nil)
		a.failure = a.run(admitted, ready)
	}()
	defer context.AfterFunc(ctx, func() { a.cancel(ctx.Err()) })()
	select {
	case <-a.journal.Established():
	case <-a.released:
	}
	if receipt, established := a.journal.Receipt(); established {
		return a, receipt, nil
	}
	return nil, task.Receipt{}, cmp.Or(ctx.Err(), a.failure)
}

func (a *activation) run(admitted *admit.Admission, ready func() error) error {
	defer a.runner.Close()
	err := a.start(admitted, ready)
	if err == nil {
		err = a.work()
	}
	if _, established := a.journal.Receipt(); !established {
		return a.rollBack(err)
	}
	return err
}

func (a *activation) start(admitted *admit.Admission, ready func() error) error {
	if err := a.furnish(admitted); err != nil {
		return err
	}
	if err := a.openRuntime(); err != nil {
		return err
	}
	if ready != nil {
		if err := ready(); err != nil {
			return err
		}
	}
	return a.journal.Open()
}

func (a *activation) openRuntime() error {
	if a.child.Mode == task.Workflow {
		return nil // It has none.
	}
	if !a.journal.Resumed() {
		if err := a.runner.Prepare(); err != nil {
			return err
		}
	}
	return a.runner.Open(context.Background())
}

// furnish makes a new child's worktree, or brings back the one that it works in.
// It follows the claim, so that whoever tidies either sees this child or has finished.
func (a *activation) furnish(admitted *admit.Admission) error {
	trees, p := a.owner.config.Trees, admitted.Plan
	if admitted.Copy == nil {
		return trees.Restore(a.ctx, a.child.Workspace)
	}
	// The fallbacks and the runner share p.Worktree.
	if err := trees.Make(a.ctx, a.child.ID, admitted.Copy, p.Worktree); err != nil {
		return err
	}
	return a.journal.Redescribe(p.Descriptor, nil)
}

// work returns when the child has settled.
func (a *activation) work() error {
	if a.child.Mode == task.ChatMode {
		a.serveChat()
	}
	for settled := false; !settled; {
		hasWork, err := a.journal.AwaitWork(a.ctx)
		_, established := a.journal.Receipt()
		switch {
		case err != nil:
		case hasWork && a.child.Mode == task.Workflow:
			err = a.runner.Conduct(a.conduct)
		case hasWork:
			err = a.takeTurn()
		case !established:
			err = ledger.ErrStopped
		default:
			// The runtime goes first, so that a settled child has no process. If
			// a message arrives meanwhile, the loop opens it again.
			a.runner.Close()
			a.owner.config.Trees.Tidy(a.child)
			settled, err = a.journal.Settle()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *activation) takeTurn() (err error) {
	if !a.runner.IsOpen() {
		if err = a.owner.config.Trees.Restore(a.ctx, a.child.Workspace); err == nil {
			err = a.runner.Open(context.Background())
		}
	}
	if err != nil {
		return a.runner.FailTurn(fmt.Errorf("the conversation cannot be resumed: %w", err))
	}
	_, err = a.runner.Turn(context.Background(), nil)
	return err
}

// announce runs once the child is free to be resumed, as onSettle may do just that.
func (a *activation) announce(onSettle func(driver.Result)) {
	atTop := a.child.Depth == 1 && !a.child.Descriptor.Scripted || a.child.Mode == task.Workflow
	if result, settled := a.journal.LastWord(); settled && onSettle != nil && atTop {
		onSettle(result)
	}
}

// rollBack undoes a start or a resume that failed, and returns its refusal.
func (a *activation) rollBack(cause error) error {
	a.runner.Close()
	trees, resumed := a.owner.config.Trees, a.journal.Resumed()
	if resumed {
		trees.Tidy(a.child)
	} else {
		_ = trees.Remove(a.child.ID) // A prune takes what stays.
	}
	if err := a.journal.Abandon(); err != nil {
		return err
	}
	refusal := a.runner.Masked(cause)
	switch {
	case resumed:
		return fault.NotResumable(a.child.ID, refusal)
	case refusal.Code != "":
		return refusal
	}
	return driver.Errorf(driver.CodeStartFailed, "provider %q did not start: %s", a.runner.Plan().Request.Provider, refusal.Message)
}

// caller returns the child as one who delegates.
func (a *activation) caller() policy.Caller {
	return policy.Caller{Role: policy.Child, ID: a.child.ID, Workspace: a.child.Workspace}
}

func (a *activation) tools(p *plan.Plan) []driver.Tool {
	if reach := a.reach(p); a.owner.config.Tools != nil && reach != (Reach{}) {
		return a.owner.config.Tools(a.caller(), reach)
	}
	return nil
}

func (a *activation) commands(p *plan.Plan) []runner.ChatCommand {
	if a.owner.config.Commands == nil {
		return nil
	}
	return a.owner.config.Commands(a.caller(), a.reach(p))
}

// reach is zero if the child can address nobody.
func (a *activation) reach(p *plan.Plan) Reach {
	reach := Reach{Children: a.child.Depth < p.CapNow(p.Settings.MaxDepth), Parent: a.child.Mode == task.Continuable && !p.Scripted}
	if reach == (Reach{}) {
		return reach
	}
	reach.Workflows = policy.Authority{Self: &a.child}.MayConduct() == nil
	original, _ := a.owner.config.Trees.Original(a.child.Workspace) // The opening reports a failure.
	reach.Dir = cmp.Or(original, a.child.Workspace)
	return reach
}
