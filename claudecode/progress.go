package claudecode

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

type callKey struct{}

// namingCalls puts the id that a call has in the conversation into its context.
func namingCalls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
			ctx = context.WithValue(ctx, callKey{}, call.Params.Meta["claudecode/toolUseId"])
		}
		return next(ctx, method, request)
	}
}

// reportingTools are the gateway's, with their progress as events. Claude Code would pass none on.
func (s *session) reportingTools() []driver.Tool {
	tools := slices.Clone(s.spec.Tools)
	for i, tool := range tools {
		tools[i].Call = func(ctx context.Context, arguments json.RawMessage, _ func(string)) driver.ToolResult {
			id, _ := ctx.Value(callKey{}).(string)
			return tool.Call(ctx, arguments, func(text string) {
				s.mu.Lock()
				defer s.mu.Unlock()
				if s.turn != nil {
					s.turn.emit(driver.Event{Type: driver.EventProgress, ID: id, Text: text})
				}
			})
		}
	}
	return tools
}
