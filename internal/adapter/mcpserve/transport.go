package mcpserve

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// Transport carries MCP over the gateway's line framing. Unlike the SDK's own, it
// answers a malformed line with an error and goes on.
func Transport(stream io.ReadWriteCloser) mcp.Transport { return connection{wire.NewLines(stream)} }

type connection struct{ lines *wire.Lines }

func (c connection) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c connection) SessionID() string { return "" }

func (c connection) Close() error { return c.lines.Close() }

func (c connection) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := c.lines.Recv()
		if err != nil {
			return nil, err
		}
		message, err := jsonrpc.DecodeMessage(line)
		if err == nil {
			return message, nil
		}
		if err := c.lines.Reject(line); err != nil {
			return nil, err
		}
	}
}

func (c connection) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return c.lines.Send(line)
}
