// Package inner is the part of the seam that only the gateway's own doors use. It is here,
// and not in package seam, because every name there is a promise.
package inner

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Part is embedded in a public struct, under an unexported alias, to hold what other
// modules are not to reach.
type Part[T any] struct{ value T }

func (p *Part[T]) part() *T { return &p.value }

// Of returns the value of the Part that a struct embeds.
func Of[T any](public interface{ part() *T }) *T { return public.part() }

// Doors may not import the packages that declare these.
type (
	// A ChatCommand is a command that the gateway carries out itself, as a turn of a chat.
	ChatCommand = runner.ChatCommand
	// Limits are those options of a run that can change between two of its passes.
	Limits = ledger.Limits
	// A Matter is something about one of a caller's own children that it has yet to hear the end of.
	Matter = ledger.Matter
	// A Pass is one turn of a workflow's run.
	Pass = owner.Pass
)

// Options are the inner part of seam.Options. C is *seam.Caller, which cannot be named here.
type Options[C any] struct {
	// Commands makes the gateway's own commands for a chat, which delegate as its agent.
	Commands func(agent C, reach owner.Reach) []ChatCommand
	// Conduct runs a turn of a child whose Mode is Workflow, and delegates as run. Of what it
	// returns, the outcome, the output and a workflow's own fields count. It fails if ctx cuts it short.
	Conduct func(ctx context.Context, run C, pass *Pass) (driver.Result, error)
}

// A Caller is the inner part of a seam.Caller.
type Caller struct {
	who   policy.Caller
	view  ledger.View
	owner *owner.Owner
}

// NewCaller returns the inner part for who.
func NewCaller(who policy.Caller, l *ledger.Ledger, o *owner.Owner) Caller {
	return Caller{who, l.As(who), o}
}

// Outstanding returns what the caller has yet to hear the end of: its own children that are
// live, their mail, and their requests that wait for a person. It takes no mail.
func (c *Caller) Outstanding() ([]Matter, error) {
	return c.view.Outstanding()
}

// ResumeWorkflow gives a workflow's run new orders, and with them another turn once the
// one that is running, if any, has ended.
func (c *Caller) ResumeWorkflow(ctx context.Context, id, orders string) (task.Receipt, error) {
	message, err := task.Check(driver.Message{Text: orders})
	if err != nil {
		return task.Receipt{}, err
	}
	return c.owner.Deliver(ctx, c.who, task.Delivery{Child: id, Message: &message, Orders: true})
}

// SetLimits changes those of a settled run, so that it can go on. Only a person may.
func (c *Caller) SetLimits(id string, limits Limits) error {
	return c.view.SetLimits(id, limits)
}
