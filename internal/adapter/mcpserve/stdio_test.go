package mcpserve_test

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/capture"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestStdioServerRelaysToThisProcess(t *testing.T) {
	answer := capture.New(json.RawMessage(`{"type":"object"}`))
	server, stop, err := mcpserve.Stdio([]seam.Tool{answer.Tool()}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(server.Command[0], server.Command[1:]...)
	command.Env = []string{}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "runtime"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: capture.ToolName, Arguments: map[string]int{"n": 1}}); err != nil {
		t.Fatal(err)
	}
	if first, second := answer.Take(), answer.Take(); string(first) != `{"n":1}` || second != nil {
		t.Errorf("captured %s, then %s", first, second)
	}
	stop()
	_ = session.Wait() // The relay leaves when its server has.
}

func TestLoopbackServesOnlyWhoeverHasTheKey(t *testing.T) {
	server, stop, err := mcpserve.Loopback(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	for name, key := range server.Env {
		for given, want := range map[string]bool{key: true, "wrong": false} {
			command := exec.Command(server.Command[0], server.Command[1:]...)
			command.Env = []string{name + "=" + given}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "runtime"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
			if err == nil {
				_ = session.Close()
			}
			if (err == nil) != want {
				t.Errorf("with the key %q: %v", given, err)
			}
		}
	}
}
