package mcpserve_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAToolKeepsItsHintResultAndProgress(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	echo := seam.Tool{Name: "echo", ReadOnly: true, InputSchema: json.RawMessage(`{"type":"object"}`)}
	echo.Call = func(_ context.Context, arguments json.RawMessage, progress func(string)) seam.ToolResult {
		if progress == nil {
			return seam.ToolResult{Text: "unwatched", IsError: true}
		}
		progress("one")
		progress("two")
		return seam.ToolResult{Text: "watched", Structured: arguments}
	}
	ours, theirs := net.Pipe()
	_, err := mcpserve.NewServer([]seam.Tool{echo}).Connect(t.Context(), mcpserve.Transport(theirs), nil)
	must(err)
	steps := make(chan string, 2)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
			steps <- fmt.Sprint(request.Params.Progress, " ", request.Params.Message)
		},
	}).Connect(t.Context(), &mcp.IOTransport{Reader: ours, Writer: ours}, nil)
	must(err)
	defer func() { _ = client.Close() }()

	listed, err := client.ListTools(t.Context(), nil)
	must(err)
	if len(listed.Tools) != 1 || !listed.Tools[0].Annotations.ReadOnlyHint {
		t.Errorf("the tools are %+v, want one that is read-only", listed.Tools)
	}
	call := func(params *mcp.CallToolParams, want string) {
		t.Helper()
		result, err := client.CallTool(t.Context(), params)
		must(err)
		if got := fmt.Sprint(result.Content[0].(*mcp.TextContent).Text, " ", result.StructuredContent, " ", result.IsError); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	call(&mcp.CallToolParams{Name: "echo"}, "unwatched <nil> true")
	watched := &mcp.CallToolParams{Name: "echo", Arguments: map[string]int{"n": 1}}
	watched.SetProgressToken("token")
	call(watched, "watched map[n:1] false")
	if got := <-steps + ", " + <-steps; got != "1 one, 2 two" {
		t.Errorf("the progress was %q", got)
	}
}
