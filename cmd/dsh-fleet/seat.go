package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/creachadair/jrpc2"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A seat that is not given at once is followed by a roll call, which any worker may answer.
const (
	rollCallAfter = 2 * time.Second
	rollCallLimit = 8 * time.Second
)

// takeSeat books the session's seat if it is new, and begins to watch it.
func (c *connector) takeSeat(hello protocol.Hello) (err error) {
	if c.session = hello.Session; !hello.Fresh {
		if c.temporal, err = c.dial(c.ctx, silent); err == nil {
			go c.watch("")
		}
		return err
	}
	if c.temporal, err = c.dialPatiently(c.ctx, silent); err != nil {
		return protocol.Refusal(err)
	}
	c.untended.Store(true)
	options := client.StartWorkflowOptions{ID: c.seatID(), TaskQueue: c.queue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING}
	run, err := c.temporal.ExecuteWorkflow(c.ctx, options, seatWorkflow, booking{c.session, c.heartbeat})
	if err == nil {
		go c.watch(run.GetRunID())
	}
	return err
}

// watch reads the seat's history, which needs no worker.
func (c *connector) watch(run string) {
	const gone = "its seat on the fleet has ended"
	lost := func(format string, args ...any) { c.release(jrpc2.Errorf(protocol.CodeLost, format, args...)) }
	for history := c.temporal.GetWorkflowHistory(c.ctx, c.seatID(), run, true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		event, err := history.Next()
		if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
			break
		} else if err != nil {
			c.fail(fmt.Errorf("the Temporal server does not answer: %w", err))
			return
		}
		switch event.GetEventType() { //nolint:exhaustive // The others say nothing of the seat.
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
			if c.at.Queue == "" && converter.GetDefaultDataConverter().FromPayloads(event.GetWorkflowExecutionSignaledEventAttributes().GetInput(), &c.at) == nil && c.at.Queue != "" {
				close(c.seated)
			}
		case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
			lost("%s has not been heard from for %v", cmp.Or(c.at.Worker, "its worker"), c.heartbeat)
		case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
			lost("%s", event.GetActivityTaskFailedEventAttributes().GetFailure().GetMessage())
		case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
			lost(gone)
		}
	}
	lost(gone)
}

// awaitSeat returns within a beat or so, with a pending error if every worker is busy.
func (c *connector) awaitSeat(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	verdict := make(chan error, 1)
	go func() { verdict <- c.callRoll(ctx) }()
	select {
	case <-c.seated:
		return nil
	case <-c.held.Done():
		return context.Cause(c.held)
	case err := <-verdict:
		return err
	}
}

func (c *connector) callRoll(ctx context.Context) error {
	wait := protocol.Beat
	if !c.called.Swap(true) {
		wait = rollCallAfter
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return ctx.Err()
	}
	before := c.lastPoll(ctx)
	run, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: c.queue, WorkflowExecutionTimeout: rollCallLimit, WorkflowTaskTimeout: rollCallLimit / 2}, rollCallWorkflow)
	if err == nil {
		err = run.Get(ctx, nil)
	}
	switch {
	case temporal.IsTimeoutError(err) && c.lastPoll(ctx).After(before): // They are there, and busy.
	case temporal.IsTimeoutError(err):
		return protocol.Refusal(driver.Errorf(driver.CodeStartFailed, "no worker is on the queue %q; start one with dsh-fleet worker, and the same --address and --queue", c.queue))
	case err != nil:
		return fmt.Errorf("the Temporal server does not answer: %w", err)
	}
	return jrpc2.Errorf(protocol.CodePending, "Waiting for a free slot on the queue %s", c.queue)
}

// lastPoll returns when a worker last asked the queue for work, by the server's clock.
func (c *connector) lastPoll(ctx context.Context) (last time.Time) {
	described, _ := c.temporal.DescribeTaskQueue(ctx, c.queue, enums.TASK_QUEUE_TYPE_WORKFLOW) // Without it, the roll call alone decides.
	for _, poller := range described.GetPollers() {
		if at := poller.GetLastAccessTime().AsTime(); at.After(last) {
			last = at
		}
	}
	return last
}
