package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type waitArguments struct {
	AgentIDs []string `json:"agent_ids,omitempty" jsonschema_description:"Default: all running or unread."`
	Any      bool     `json:"any,omitempty" jsonschema_description:"Return when the first ends."`
	Timeout  *float64 `json:"timeout_seconds,omitempty" jsonschema_description:"Best left out. It stops nothing."`
}

func (b *toolbox) waitTool() seam.Tool {
	tool := seam.Tool{Name: "wait_agent", ReadOnly: true, Description: "Wait for agents started through this gateway, not your built-in sub-agents, " +
		"and return their answers and reports. One call covers all; do not poll."}
	return define(b, tool, nil, func(ctx context.Context, c call, arguments waitArguments) (_ seam.ToolResult, err error) {
		ids, options := arguments.AgentIDs, seam.WaitOptions{Any: arguments.Any, AllMail: true}
		if len(ids) == 0 {
			if ids, err = c.outstanding(); err != nil {
				return seam.ToolResult{}, err
			}
		}
		if arguments.Timeout != nil {
			const day = 24 * 60 * 60
			options.Timeout = max(time.Duration(min(*arguments.Timeout, day)*float64(time.Second)), time.Nanosecond)
		}
		waited, err := c.wait(ctx, ids, options)
		return waitedResult(c.withVerdicts(ctx, waited)), err
	})
}

// outstanding returns the children that are live or unread, in the order of their starts. Of
// those that belong to no conversation, it takes the ones that these tools started, and
// only if there are none, those of earlier connections.
func (c call) outstanding() (ids []string, _ error) {
	matters, err := inner.Of(c).Outstanding()
	if err != nil {
		return nil, err
	}
	children, err := c.List(seam.ScopeChildren)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, child := range children {
		own := c.started == nil || slices.Contains(c.started, child.ID)
		if slices.ContainsFunc(matters, func(m inner.Matter) bool { return m.Child == child.ID && (own || m.Conversation != "") }) {
			ids = append(ids, child.ID)
		}
	}
	return ids, err
}

// foreground waits for one child on behalf of the call that gave it work.
func (c call) foreground(ctx context.Context, receipt seam.Receipt) (seam.ToolResult, error) {
	waited, err := c.waitForOwn(ctx, receipt.ID)
	if err != nil {
		return seam.ToolResult{}, err
	}
	return singleResult(receipt, waited), nil
}

// waitForOwn waits for the children that the call has given work. If a host cancels the call,
// they are stopped. A child's descendants outlive an interrupt.
func (c call) waitForOwn(ctx context.Context, ids ...string) (seam.Waited, error) {
	c.wake.WaitsFor(ids...)
	waited, err := c.wait(ctx, ids, seam.WaitOptions{})
	if ctx.Err() != nil && !c.ofChild {
		for _, id := range ids {
			c.wake.Ends(id)
			// As ctx has ended, this leaves the order and does not wait: a host that
			// is going may allow only a moment.
			_ = c.Stop(ctx, id)
		}
	}
	if err != nil {
		return seam.Waited{}, fmt.Errorf("waiting for agent %s: %w", strings.Join(ids, ", "), err)
	}
	return waited, nil
}

// wait is Caller.Wait within the limit on a call's length, with progress. For a host it
// also ends at a request for approval that cannot be put to the user from here.
func (c call) wait(ctx context.Context, ids []string, options seam.WaitOptions) (seam.Waited, error) {
	if c.waitLimit > 0 {
		left := max(c.waitLimit-time.Since(c.began), time.Nanosecond)
		options.Timeout = min(cmp.Or(options.Timeout, left), left)
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	if c.progress != nil {
		helpers.Go(func() { c.reportProgress(waiting, ids) })
	}
	if asking := ids; !c.ofChild {
		if options.AllMail {
			asking = nil
		}
		helpers.Go(func() { c.raiseQuestions(waiting, asking); stop() })
	}
	waited, err := c.Wait(waiting, ids, options)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		options.Timeout = time.Nanosecond
		return c.Wait(ctx, ids, options)
	}
	return waited, err
}
