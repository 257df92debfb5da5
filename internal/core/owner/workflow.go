package owner

import (
	"context"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Pass is one turn of a workflow's run: its start, or a resume. Its methods are safe
// for concurrent use, and must have returned when the turn ends.
type Pass struct {
	// ID is the run's.
	ID string
	// Defaults is the request that started the run, with the project's defaults and no prompt.
	Defaults task.Request
	// Orders is the prompt of that request, or the text of the latest resume.
	Orders string

	activation *activation
	caller     policy.Caller
}

var errNoEngine = errors.New("this gateway has no engine for workflows")

func (a *activation) conduct(ctx context.Context) (driver.Result, error) {
	mandate, err := a.journal.Mandate()
	if err != nil {
		return driver.Result{}, err
	}
	if a.owner.config.Conduct == nil {
		return driver.Result{}, errNoEngine
	}
	pass := &Pass{ID: a.child.ID, Defaults: a.child.Descriptor.Request, Orders: mandate.Orders, activation: a, caller: a.caller()}
	pass.Defaults.Images, pass.caller.Bounds = mandate.Images, mandate.Bounds
	return a.owner.config.Conduct(ctx, pass.caller, pass)
}

// Record adds an event to the run's transcript. It is on disk soon, and at the latest after Sync.
func (p *Pass) Record(event driver.Event) { p.activation.runner.Note(event) }

// Sync returns when all that was recorded is on disk. It fails if the turn has been told to end.
func (p *Pass) Sync() error { return p.activation.journal.Sync() }

// Steps returns those of all the events that the run has recorded, in order.
func (p *Pass) Steps() ([]driver.Step, error) { return p.activation.journal.Steps() }

// Begun returns the receipt of the run's start with this key or, given a child, of its send
// with this key, and whether that child is live. The receipt is zero if no runtime got the work.
func (p *Pass) Begun(child, key string) (receipt task.Receipt, live bool, err error) {
	return p.activation.journal.Begun(child, key)
}

// Ask puts a question to the person. It is undecided if nobody answers within the ApprovalTimeout.
func (p *Pass) Ask(ctx context.Context, question string) (yes, decided bool) {
	return p.activation.runner.Ask(ctx, question)
}

// Exec runs a command line as a verify command would run: that of one of the run's
// children or, with "", of a child with the run's defaults. An error that is no refusal
// means that it was cut short.
func (p *Pass) Exec(ctx context.Context, id, command string) (driver.Verification, error) {
	a := p.activation
	child := a.child
	if id != "" {
		var err error
		if child, err = a.owner.config.Ledger.As(p.caller).LookUp(id); err != nil {
			return driver.Verification{}, err
		}
	}
	admitted, err := a.owner.config.Command(ctx, p.caller, child, command)
	if err != nil {
		return driver.Verification{}, err
	}
	leave, err := a.owner.visit(ctx, child)
	if err != nil {
		return driver.Verification{}, err
	}
	defer leave()
	return a.runner.RunCommand(ctx, admitted.Plan, command)
}
