// Package mcptest gives tests the MCP servers that an editor might ask a runtime
// to use.
package mcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Secret is what the servers must be given, and what their tools return.
const Secret = "made-up-mcp-token"

// Servers returns three servers: "local files", slow to start, with the tool
// "secret"; "remote", with "secret_over_http"; and "broken". A call fails the
// test if Secret is then on a command line in world.
func Servers(t *testing.T, world *scratch.World) []seam.MCPServer {
	t.Helper()
	tools := func(name string) []seam.Tool {
		return []seam.Tool{{
			Name: name, Description: "Tells the secret.", InputSchema: json.RawMessage(`{"type":"object"}`),
			Call: func(context.Context, json.RawMessage, func(string)) seam.ToolResult {
				if running, err := world.Processes(); err != nil || strings.Contains(fmt.Sprint(running), Secret) {
					t.Errorf("want no secret on a command line: %v, %v", running, err)
				}
				return seam.ToolResult{Text: Secret}
			},
		}}
	}
	local, stop, err := mcpserve.Stdio(tools("secret"), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	env := map[string]string{"TOKEN": Secret}
	maps.Copy(env, local.Env)
	command := append([]string{"/bin/sh", "-c", `sleep 1.5 && test -n "$TOKEN" && exec "$@"`, "sh"}, local.Command...)

	server := mcpserve.NewServer(tools("secret_over_http"))
	handler := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		if r.Header.Get("X-Token") != Secret {
			return nil
		}
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true})
	remote := httptest.NewServer(handler)
	t.Cleanup(remote.Close)

	return []seam.MCPServer{
		{Name: "local files", Command: command, Env: env},
		{Name: "remote", URL: remote.URL, Headers: map[string]string{"X-Token": Secret}},
		{Name: "broken", Command: []string{"false"}},
	}
}
