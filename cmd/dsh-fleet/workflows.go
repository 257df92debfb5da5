package main

import (
	"encoding/json"
	"time"

	"github.com/creachadair/jrpc2"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
)

// A child has one seat, on the shared queue, whose activity holds a worker's slot. Each of
// its requests is then an exchange on that worker's own queue. An exchange is a workflow of
// its own, so no history grows with the child, and it carries a part, so no payload does.
// The names hold the version of all this, as workers and clients are upgraded one by one.
const (
	seatWorkflow     = "dsh-fleet.v1.seat"
	holdActivity     = "dsh-fleet.v1.hold"
	seatedSignal     = "seated"
	exchangeWorkflow = "dsh-fleet.v1.exchange"
	relayActivity    = "dsh-fleet.v1.relay"
	// A rollCallWorkflow shows that there is a worker, even if none has a free slot.
	rollCallWorkflow = "dsh-fleet.v1.roll-call"
)

const (
	// partSize leaves room for base64 within Temporal's 2 MB, and holds a whole chunk of the protocol.
	partSize = 768 << 10
	// exchangeLimit is less than the near side waits for an answer.
	exchangeLimit = 2*protocol.Beat + 5*time.Second
	// longestSeat is only there as Temporal wants a limit.
	longestSeat = 30 * 24 * time.Hour
)

// A booking asks for a seat.
type booking struct {
	Session   string
	Heartbeat time.Duration
}

// A seating says which worker has given one.
type seating struct{ Queue, Worker string }

// A part is of a request, or of its answer.
type part struct {
	Session, Request string
	Offset           int
	Data             []byte `json:",omitempty"`
	More             bool   `json:",omitempty"`
	// Fetch asks for the part of the answer at Offset.
	Fetch bool `json:",omitempty"`
}

// partAt returns the part of whole that begins at offset.
func (p part) partAt(whole []byte, offset int) part {
	end := min(offset+partSize, len(whole))
	return part{Session: p.Session, Request: p.Request, Offset: offset, Data: whole[min(offset, end):end], More: end < len(whole)}
}

type request struct {
	Method string
	Params json.RawMessage `json:",omitempty"`
}

type answer struct {
	Result json.RawMessage `json:",omitempty"`
	Error  *jrpc2.Error    `json:",omitempty"`
}

// Whether a child may start again is the gateway's to say, so Temporal repeats nothing.
var onlyOnce = &temporal.RetryPolicy{MaximumAttempts: 1}

func seat(ctx workflow.Context, b booking) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: longestSeat, HeartbeatTimeout: b.Heartbeat, RetryPolicy: onlyOnce,
		DisableEagerExecution: true}) // The queue decides who is next.
	err := workflow.ExecuteActivity(ctx, holdActivity, b).Get(ctx, nil)
	workflow.GetSignalChannel(ctx, seatedSignal).ReceiveAsync(nil) // It is for the reader of the history.
	return err
}

func exchange(ctx workflow.Context, sent part) (got part, _ error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: exchangeLimit, RetryPolicy: onlyOnce})
	err := workflow.ExecuteLocalActivity(ctx, relayActivity, sent).Get(ctx, &got)
	return got, err
}

func rollCall(workflow.Context) error { return nil }
