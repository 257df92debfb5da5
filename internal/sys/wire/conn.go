package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// Error is an error response, sent or received.
type Error = jsonrpc2.Error

// ErrUnknownMethod is the answer to a request that a Handler does not know.
var ErrUnknownMethod error = &Error{Code: jsonrpc2.CodeMethodNotFound, Message: "method not found"}

var errClosed = errors.New("the connection is closed")

// A Handler takes what the peer sends. Any function may be nil.
type Handler struct {
	// Notify runs on the read loop, so it sees notifications in order, and
	// holds the peer back while it works. It must not wait for a Call.
	Notify func(method string, params json.RawMessage)
	// Request runs on a goroutine of its own. ctx ends with the connection.
	Request func(ctx context.Context, method string, params json.RawMessage) (any, error)
	// Admit runs on the read loop before each Request, which gets the context
	// that it returns. It is the place for what must happen in wire order.
	Admit func(ctx context.Context, method string, params json.RawMessage) context.Context
}

// A pending request is what its context knows of it.
type pending struct {
	id    string
	after []func()
}

type pendingKey struct{}

// RequestID returns the JSON of the id of the request that ctx belongs to.
func RequestID(ctx context.Context) string { return pendingOf(ctx).id }

// AfterReply has f called once the request that ctx belongs to has been answered.
func AfterReply(ctx context.Context, f func()) {
	request := pendingOf(ctx)
	request.after = append(request.after, f)
}

func pendingOf(ctx context.Context) *pending {
	request, _ := ctx.Value(pendingKey{}).(*pending)
	return request
}

// A Conn is a symmetric JSON-RPC connection that keeps the order of messages.
// Lines that are not JSON-RPC are skipped and counted.
type Conn struct {
	rpc    *jsonrpc2.Conn
	stream *objectStream
}

// Connect takes over stream and starts reading from it.
func Connect(stream io.ReadWriteCloser, handler Handler) *Conn {
	return connect(&objectStream{lines: NewLines(stream)}, handler)
}

// Serve is Connect for a door. It answers a malformed line with an error, and when
// the input ends it gives open requests a moment to be answered.
func Serve(stream io.ReadWriteCloser, handler Handler) *Conn {
	return connect(&objectStream{lines: NewLines(stream), serves: true}, handler)
}

func connect(objects *objectStream, handler Handler) *Conn {
	objects.notify = handler.Notify
	quiet := jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
	return &Conn{rpc: jsonrpc2.NewConn(context.Background(), objects, dispatcher{handler, &objects.answering}, quiet), stream: objects}
}

// Call sends a request and decodes its answer into result, unless that is nil.
// The peer's refusal is an *Error; if the peer has gone, the error is Err.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	var answer json.RawMessage
	if err := c.within(ctx, func() error { return c.rpc.Call(ctx, method, params, &answer) }); err != nil || result == nil {
		return err
	}
	if err := json.Unmarshal(answer, result); err != nil {
		return fmt.Errorf("%w: the answer to %s: %w", ErrProtocol, method, err)
	}
	return nil
}

type notification struct {
	Version string `json:"jsonrpc"`
	Method  string `json:"method"`
	Params  any    `json:"params,omitempty"`
}

// Notify sends a notification.
func (c *Conn) Notify(ctx context.Context, method string, params any) error {
	return c.within(ctx, func() error { return c.stream.WriteObject(notification{"2.0", method, params}) })
}

// streamAhead is how many bytes Stream may be ahead of its peer.
const streamAhead = 32 << 10

// Stream is Notify for a flood. It need not wait for the write, so that lines
// share one; they keep their order with all else. A failure shows only as the end
// of the connection, and Close may drop what has not been written.
func (c *Conn) Stream(ctx context.Context, method string, params any) {
	line, err := json.Marshal(notification{"2.0", method, params})
	if err != nil || ctx.Err() != nil {
		return
	}
	lines := c.stream.lines
	if waiting := lines.queue(line); waiting+len(line) >= streamAhead {
		_ = c.within(ctx, lines.flush)
	} else if waiting == 0 {
		go func() { _ = lines.flush() }()
	}
}

// within returns when ctx ends even if send is stuck in a write, which goes on
// until the connection is closed.
func (c *Conn) within(ctx context.Context, send func() error) error {
	done := make(chan error, 1)
	go func() { done <- send() }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if errors.Is(err, jsonrpc2.ErrClosed) || errors.Is(err, errClosed) {
		// A failed write says less than the end of the peer's output will.
		select {
		case <-c.Done():
		case <-ctx.Done():
		}
		return c.Err()
	}
	return err
}

// Done is closed when the connection has ended. Unless Close ended it, every
// notification has been handled by then.
func (c *Conn) Done() <-chan struct{} { return c.rpc.DisconnectNotify() }

// Err says why the connection ended. It is never nil.
func (c *Conn) Err() error { return c.stream.failure() }

// Close ends the connection, and returns when its stream is closed.
func (c *Conn) Close() error {
	_ = c.rpc.Close() // It fails only if the peer left first.
	return c.stream.Close()
}

type dispatcher struct {
	Handler
	answering *sync.WaitGroup
}

func (d dispatcher) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	params := json.RawMessage("null")
	if request.Params != nil {
		params = *request.Params
	}
	ctx = context.WithValue(ctx, pendingKey{}, &pending{id: request.ID.String()})
	if d.Admit != nil {
		ctx = d.Admit(ctx, request.Method, params)
	}
	d.answering.Go(func() { d.answer(ctx, conn, request, params) })
}

func (d dispatcher) answer(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request, params json.RawMessage) {
	defer func() {
		for _, f := range pendingOf(ctx).after {
			f()
		}
	}()
	result, err := any(nil), ErrUnknownMethod
	if d.Request != nil {
		result, err = d.Request(ctx, request.Method, params)
	}
	// A reply that cannot be sent shows as the end of the connection.
	if err == nil {
		_ = conn.Reply(ctx, request.ID, result)
		return
	}
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		refusal = &Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	}
	_ = conn.ReplyWithError(ctx, request.ID, refusal)
}
