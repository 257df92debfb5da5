// Package owner holds activations: it claims a child, has a runner take its turns
// until it has nothing left to do, and settles it. It also decides which process does
// that, and hands the child over if it is another.
package owner

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/admit"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Config is what an Owner is made from.
type Config struct {
	admit.Desk
	// Inside is nil unless this process was started inside a child.
	Inside *proc.Marker
	// Detach, unless nil, starts a process that calls Own.
	Detach func() (io.ReadWriteCloser, error)
	// Tools, unless nil, makes the gateway's tools for a child.
	Tools func(child policy.Caller, reach Reach) []driver.Tool
	// Commands, unless nil, makes the gateway's commands for a chat.
	Commands func(agent policy.Caller, reach Reach) []runner.ChatCommand
	// Conduct, unless nil, runs a turn of a workflow.
	Conduct func(ctx context.Context, run policy.Caller, pass *Pass) (driver.Result, error)
}

// Reach says whom a child may address, and so which tools are of use to it.
type Reach struct {
	// Children is set if the child is below its cap on depth.
	Children bool
	// Parent is set if the child is continuable, and so may report.
	Parent bool
	// Workflows is set if it may also run those.
	Workflows bool
	// Dir is where the child works or, for a worktree, the same place in the user's checkout.
	Dir string
}

// An Owner runs children in this process, or hands them to the process that should.
// It is safe for concurrent use.
type Owner struct {
	config Config

	// lifetime ends with Close; owned counts the activations that it must wait for.
	lifetime context.Context
	owned    sync.WaitGroup

	mu  sync.Mutex // keeps owned from growing once lifetime has ended
	end context.CancelFunc
}

// New returns an owner with no children.
func New(config Config) *Owner {
	o := &Owner{config: config}
	o.lifetime, o.end = context.WithCancel(context.Background())
	return o
}

// Close stops the children that this process owns, and returns when their
// processes are gone.
func (o *Owner) Close() {
	o.mu.Lock()
	o.end()
	o.mu.Unlock()
	o.owned.Wait()
}

// adopt counts one more activation for Close to wait for.
func (o *Owner) adopt() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lifetime.Err() != nil {
		return errors.New("the gateway is shutting down")
	}
	o.owned.Add(1)
	return nil
}
