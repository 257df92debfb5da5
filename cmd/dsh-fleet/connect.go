package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creachadair/jrpc2"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// gather keeps a streamed answer to a few exchanges a second.
	gather = 500 * time.Millisecond
	// A seat that is not given at once is followed by a roll call, which any worker must answer in time.
	rollCallAfter = time.Second
	rollCallLimit = 8 * time.Second
	// silent is above every level of the log: standard error holds a link's last words.
	silent = slog.LevelError + 1
)

// A connector is one link of a session. Any trouble with Temporal ends it, and the
// gateway then makes another.
type connector struct {
	*fleet
	heartbeat time.Duration
	ctx       context.Context
	fail      context.CancelCauseFunc

	book     sync.Once // sets the next three
	temporal client.Client
	session  string
	refusal  error

	seated  chan struct{} // closed once at is set
	at      seating
	held    context.Context // ends with the seat; its cause is the answer to any request
	release context.CancelCauseFunc
	// unwelcomed is set while the gateway could not close the session, as it has never heard of it.
	unwelcomed atomic.Bool
	called     atomic.Bool // there has been a roll call
}

func (f *fleet) connect(ctx context.Context, stream io.ReadWriteCloser, heartbeat time.Duration) error {
	c := &connector{fleet: f, heartbeat: heartbeat, seated: make(chan struct{})}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	c.held, c.release = context.WithCancelCause(context.Background())
	const atOnce = 64
	server := jrpc2.NewServer(c, &jrpc2.ServerOptions{Concurrency: atOnce, DisableBuiltin: true}).Start(wire.NewLines(stream))
	go func() { _ = server.Wait(); c.fail(nil) }()
	<-c.ctx.Done()
	if c.unwelcomed.Load() {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = c.temporal.TerminateWorkflow(leaving, c.seatID(), "", "its gateway has left") // A worker gives up a seat that nobody comes to.
	}
	if err := context.Cause(c.ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (c *connector) seatID() string { return "dsh-seat-" + c.session }

// Assign implements [jrpc2.Assigner].
func (c *connector) Assign(_ context.Context, method string) jrpc2.Handler {
	return func(ctx context.Context, r *jrpc2.Request) (result any, err error) {
		asked := request{method, json.RawMessage(r.ParamString())}
		if method == protocol.MethodHello {
			result, err = c.hello(ctx, asked)
		} else {
			result, err = c.forward(ctx, asked)
		}
		if _, answered := errors.AsType[*jrpc2.Error](err); err != nil && !answered {
			c.fail(err)
			select {} // The end of the link is the answer.
		}
		return result, err
	}
}

func (c *connector) hello(ctx context.Context, asked request) (any, error) {
	var hello protocol.Hello
	if err := json.Unmarshal(asked.Params, &hello); err != nil || hello.Version != protocol.Version {
		return nil, protocol.Refusal(protocol.Mismatch(hello.Version, hello.Program, protocol.Version, version.String()))
	}
	if c.book.Do(func() { c.refusal = c.takeSeat(hello) }); c.refusal != nil {
		return nil, c.refusal
	}
	if err := c.awaitSeat(ctx); err != nil {
		return nil, err
	}
	answered, err := c.forward(ctx, asked)
	if err != nil {
		return nil, err
	}
	var welcome protocol.Welcome
	if err := json.Unmarshal(answered, &welcome); err != nil {
		return nil, err
	}
	c.unwelcomed.Store(false)
	// A later message would go to any worker, and the conversation is on this one.
	provider := &welcome.Provider
	provider.Pooled, provider.Capabilities.Continuable, provider.Capabilities.Steer = true, false, false
	welcome.Machine, welcome.GatherMs = c.at.Worker, gather.Milliseconds()
	return welcome, nil
}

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
	c.unwelcomed.Store(true)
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
	run, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: c.queue, WorkflowExecutionTimeout: rollCallLimit, WorkflowTaskTimeout: rollCallLimit / 4}, rollCallWorkflow)
	if err == nil {
		err = run.Get(ctx, nil)
	}
	switch {
	case temporal.IsTimeoutError(err):
		return protocol.Refusal(driver.Errorf(driver.CodeStartFailed, "no worker is on the queue %q; start one with dsh-fleet worker, and the same --address and --queue", c.queue))
	case err != nil:
		return fmt.Errorf("the Temporal server does not answer: %w", err)
	}
	return jrpc2.Errorf(protocol.CodePending, "Waiting for a free slot on the queue %s", c.queue)
}

// forward has the worker answer a request.
func (c *connector) forward(ctx context.Context, asked request) (json.RawMessage, error) {
	select {
	case <-c.seated:
	default:
		return nil, jrpc2.Errorf(jrpc2.InvalidRequest, "the link has had no hello")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.held, cancel)()
	whole, err := json.Marshal(asked)
	if err == nil {
		whole, err = c.exchangeAll(ctx, whole)
	}
	var got answer
	if err == nil {
		err = json.Unmarshal(whole, &got)
	}
	switch {
	case err != nil && c.held.Err() != nil:
		return nil, context.Cause(c.held)
	case err != nil:
		return nil, fmt.Errorf("%s does not answer: %w", c.at.Worker, err)
	case got.Error != nil:
		return nil, got.Error
	}
	return got.Result, nil
}

// exchangeAll sends a request part by part, and fetches its answer likewise.
func (c *connector) exchangeAll(ctx context.Context, asked []byte) (answered []byte, _ error) {
	for sent := (part{Session: c.session, Request: rand.Text()}).partAt(asked, 0); ; {
		options := client.StartWorkflowOptions{
			ID: fmt.Sprintf("dsh-exchange-%s-%s", c.session, rand.Text()), TaskQueue: c.at.Queue,
			WorkflowExecutionTimeout: exchangeLimit, WorkflowTaskTimeout: exchangeLimit,
		}
		var got part
		run, err := c.temporal.ExecuteWorkflow(ctx, options, exchangeWorkflow, sent)
		if err == nil {
			err = run.Get(ctx, &got)
		}
		switch answered = append(answered, got.Data...); {
		case err != nil:
			return nil, err
		case sent.More:
			sent = sent.partAt(asked, sent.Offset+len(sent.Data))
		case got.More && len(answered) <= wire.MaxMessage:
			sent = part{Session: sent.Session, Request: sent.Request, Fetch: true, Offset: len(answered)}
		default:
			return answered, nil
		}
	}
}
