package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
)

// A Command is a program to run in a child's workspace.
type Command = owner.Command

// Exec runs a command in a child's workspace, confined as its verify command would be,
// and returns its exit status once all that it started is gone. The child may be live
// or settled, and does not hear of it. Only a person may.
func (c *Caller) Exec(ctx context.Context, id string, command Command) (status int, err error) {
	return c.service.owner.Exec(ctx, c.who, id, command)
}
