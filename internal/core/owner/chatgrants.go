package owner

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// AllowAlike has the chat allow later requests with the same Scope, without asking.
func (c *Chat) AllowAlike(approval driver.Approval) {
	if approval.Scope != "" {
		c.allowed.Store(approval.Scope, true)
	}
}

// approver returns the chat's Request.Approve, which is nil if it has nobody to ask.
func (c *Chat) approver() func(context.Context, driver.Approval) bool {
	ask := c.options.Request.Approve
	if ask == nil {
		return nil
	}
	return func(ctx context.Context, approval driver.Approval) bool {
		_, allowed := c.allowed.Load(approval.Scope)
		return allowed || ask(ctx, approval)
	}
}
