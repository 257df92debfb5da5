package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
)

// A Pass is one turn of a workflow's run, as [Options.Conduct] gets it.
type Pass = owner.Pass

// Limits are those options of a run that can change between two of its passes.
type Limits = ledger.Limits

// ResumeWorkflow gives a workflow's run new orders, and with them another turn once the
// one that is running, if any, has ended.
func (c *Caller) ResumeWorkflow(ctx context.Context, id, orders string) (Receipt, error) {
	message, err := task.Check(Message{Text: orders})
	if err != nil {
		return Receipt{}, err
	}
	return c.service.owner.Deliver(ctx, c.who, task.Delivery{Child: id, Message: &message, Orders: true})
}

// SetLimits changes those of a settled run, so that it can go on. Only a person may.
func (c *Caller) SetLimits(id string, limits Limits) error {
	return c.view().SetLimits(id, limits)
}
