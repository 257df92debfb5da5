package main

import (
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
	"go.temporal.io/sdk/client"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

const (
	// gather keeps a streamed answer to a few exchanges a second.
	gather = 500 * time.Millisecond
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
	// untended is set while the gateway would not come back for the seat: before it has had a
	// welcome, and once it has asked to close.
	untended atomic.Bool
	called   atomic.Bool // there has been a roll call
}

func (f *fleet) connect(ctx context.Context, stream io.ReadWriteCloser, heartbeat time.Duration) error {
	c := &connector{fleet: f, heartbeat: heartbeat, seated: make(chan struct{})}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	c.held, c.release = context.WithCancelCause(context.Background())
	const atOnce = 64
	server := jrpc2.NewServer(c, &jrpc2.ServerOptions{Concurrency: atOnce, DisableBuiltin: true}).Start(wire.NewLines(stream))
	go func() { _ = server.Wait(); c.fail(nil) }()
	<-c.ctx.Done()
	if c.untended.Load() {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = c.temporal.TerminateWorkflow(leaving, c.seatID(), "", "its gateway has left") // Otherwise the worker's patience ends it.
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
	c.untended.Store(false)
	// A later message would go to any worker, and the conversation is on this one.
	provider := &welcome.Provider
	provider.Pooled, provider.Capabilities.Continuable, provider.Capabilities.Steer = true, false, false
	welcome.Machine, welcome.GatherMs = c.at.Worker, gather.Milliseconds()
	return welcome, nil
}

// forward has the worker answer a request.
func (c *connector) forward(ctx context.Context, asked request) (_ json.RawMessage, err error) {
	select {
	case <-c.seated:
	default:
		return nil, jrpc2.Errorf(jrpc2.InvalidRequest, "the link has had no hello")
	}
	if asked.Method == protocol.MethodClose {
		c.untended.Store(true)
		defer func() { c.untended.Store(err != nil) }()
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
