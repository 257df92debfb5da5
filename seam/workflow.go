package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
)

// A Pass is one turn of a workflow's run, as [Options.Conduct] gets it.
type Pass = owner.Pass

// ResumeWorkflow gives a workflow's run new orders, and with them another turn once the
// one that is running, if any, has ended.
func (c *Caller) ResumeWorkflow(ctx context.Context, id, orders string) (Receipt, error) {
	message, err := task.Check(Message{Text: orders})
	if err != nil {
		return Receipt{}, err
	}
	return c.service.owner.Deliver(ctx, c.who, task.Delivery{Child: id, Message: &message, Orders: true})
}

// SetBudget changes the BudgetTokens of a settled child that has some, so that it can go
// on. Only a person may.
func (c *Caller) SetBudget(id string, tokens int64) error {
	return c.view().SetBudget(id, tokens)
}
