package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

const progressInterval = time.Second

type waitArguments struct {
	AgentIDs []string `json:"agent_ids,omitempty" jsonschema_description:"By default, all your agents whose answers you have not seen."`
	Any      bool     `json:"any,omitempty" jsonschema_description:"Return when the first has finished, instead of all."`
	Timeout  *float64 `json:"timeout_seconds,omitempty" jsonschema_description:"Leave it out to wait as long as possible. A timeout stops nothing."`
}

func (b *toolbox) waitTool() seam.Tool {
	tool := seam.Tool{Name: "wait_agent", ReadOnly: true, Description: "Wait for your agents and return their answers, with any reports that they have sent. " +
		"One call covers them all and returns as soon as they finish, so do not poll, sleep or set a short timeout. If some are still running, call it again."}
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
		return waitedResult(waited), err
	})
}

// outstanding returns the children that are live or unread: those that these
// tools started if there are any, and else those of earlier connections too.
func (c call) outstanding() ([]string, error) {
	children, err := c.List(seam.ScopeChildren)
	c.mu.Lock()
	defer c.mu.Unlock()
	var own, all []string
	for _, child := range children {
		if child.State == seam.Settled && !child.Unread {
			continue
		}
		all = append(all, child.ID)
		if slices.Contains(c.started, child.ID) {
			own = append(own, child.ID)
		}
	}
	if c.started == nil {
		return all, err
	}
	return own, err
}

// foreground waits for one child on behalf of the call that gave it work.
func (c call) foreground(ctx context.Context, receipt seam.Receipt) (seam.ToolResult, error) {
	id := receipt.ID
	waited, err := c.wait(ctx, []string{id}, seam.WaitOptions{})
	if ctx.Err() != nil && c.stopsAbandoned {
		// As ctx has ended, this leaves the order and does not wait: a host that
		// is going may allow only a moment.
		_ = c.Stop(ctx, id)
	}
	if err != nil {
		return seam.ToolResult{}, fmt.Errorf("waiting for agent %s: %w", id, err)
	}
	return singleResult(receipt, waited), nil
}

// wait is Caller.Wait within the limit on a call's length, with progress.
func (c call) wait(ctx context.Context, ids []string, options seam.WaitOptions) (seam.Waited, error) {
	if c.waitLimit > 0 {
		left := max(c.waitLimit-time.Since(c.began), time.Nanosecond)
		options.Timeout = min(cmp.Or(options.Timeout, left), left)
	}
	if c.progress != nil {
		var reporting sync.WaitGroup
		defer reporting.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		reporting.Go(func() { c.reportProgress(ctx, ids) })
	}
	return c.Wait(ctx, ids, options)
}

func (c call) reportProgress(ctx context.Context, ids []string) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		var lines []string
		for _, id := range ids {
			if child, err := c.Get(id); err == nil {
				lines = append(lines, fmt.Sprintf("%s %s, %ds: %s", child.Provider, child.ID, child.DurationMs/1000, cmp.Or(child.Activity, string(child.State))))
			}
		}
		c.report(strings.Join(lines, "; "))
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (c call) report(progress string) {
	if c.progress != nil {
		c.progress(progress)
	}
}
