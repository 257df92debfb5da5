// Package mcpserve offers seam tools over the Model Context Protocol, to a host
// through the MCP door and to a child through its provider.
package mcpserve

import (
	"context"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// NewServer returns a server that offers tools.
func NewServer(tools []driver.Tool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: version.Name, Version: version.String()}, nil)
	Add(server, tools)
	return server
}

// Add offers tools on server, in place of any with the same names.
func Add(server *mcp.Server, tools []driver.Tool) {
	for _, tool := range tools {
		server.AddTool(&mcp.Tool{
			Name:        tool.Name,
			Description: tool.Description,
			InputSchema: tool.InputSchema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: tool.ReadOnly},
		}, handler(tool))
	}
}

func handler(tool driver.Tool) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result := tool.Call(ctx, request.Params.Arguments, progressOf(ctx, request))
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: result.Text}},
			StructuredContent: result.Structured,
			IsError:           result.IsError,
		}, nil
	}
}

// progressOf returns nil if the client asked for no progress.
func progressOf(ctx context.Context, request *mcp.CallToolRequest) func(string) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var sent atomic.Int64
	return func(message string) {
		// Progress is a courtesy: the call goes on without it.
		_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: token, Progress: float64(sent.Add(1)), Message: message,
		})
	}
}
