package claudecode

import (
	"context"
	"encoding/json"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The gateway's tools reach the model as those of an MCP server with this name.
const gatewayServer = "gateway"

// A tunnel is an MCP transport whose messages travel as the sidecar's
// notifications. It needs no socket, and has none of HTTP's time limits.
type tunnel struct {
	send     func(context.Context, json.RawMessage) error
	incoming chan json.RawMessage
	closed   <-chan struct{}
	cancel   context.CancelFunc
}

func newTunnel(send func(context.Context, json.RawMessage) error) *tunnel {
	ctx, cancel := context.WithCancel(context.Background())
	return &tunnel{send: send, incoming: make(chan json.RawMessage), closed: ctx.Done(), cancel: cancel}
}

func (t *tunnel) deliver(message json.RawMessage) {
	select {
	case t.incoming <- message:
	case <-t.closed:
	}
}

func (t *tunnel) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *tunnel) SessionID() string { return "" }

func (t *tunnel) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.incoming:
		return jsonrpc.DecodeMessage(message)
	case <-t.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *tunnel) Write(ctx context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return t.send(ctx, encoded)
}

// Close also cancels the calls in flight, since the server then reads EOF.
func (t *tunnel) Close() error {
	t.cancel()
	return nil
}

// repeatingInitialize gives a second initialize the answer of the first, where a server
// would refuse it. The SDK asks ahead of Claude Code, which asks again if the answer is late.
func repeatingInitialize(next mcp.MethodHandler) mcp.MethodHandler {
	var first mcp.Result // An initialize is handled before the next message is read.
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method != "initialize" {
			return next(ctx, method, request)
		}
		if first == nil {
			answer, err := next(ctx, method, request)
			if err != nil {
				return nil, err
			}
			first = answer
		}
		return first, nil
	}
}
