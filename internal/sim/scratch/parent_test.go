package scratch_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

const serveArgument = "serve-mcp"

// TestMain doubles as an MCP server whose one tool tells where the model is.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != serveArgument {
		m.Run()
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "locate", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "at " + os.Getenv("ANTHROPIC_BASE_URL")}}}, nil
		})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func TestParentsCallTheirServer(t *testing.T) {
	type parent func(*scratch.World, context.Context, scratch.MCPServer, string) *exec.Cmd
	for name, test := range map[string]struct {
		parent parent
		model  string
	}{
		"claude":        {parent: (*scratch.World).ClaudeParent},
		"codex":         {parent: (*scratch.World).CodexParent},
		"codex made-up": {parent: (*scratch.World).CodexParent, model: "made-up"},
	} {
		t.Run(name, func(t *testing.T) {
			world := scratchtest.NewWith(t, scratch.Options{CodexModel: test.model, Script: func(r *scripted.Request) scripted.Reply {
				if r.Step() == 0 {
					return scripted.Do(scripted.Named("locate", nil), scripted.Shell("cat README.md"))
				}
				return scripted.Reply{Thought: "Hm.", Text: strings.Join(r.Results(), "\n")}
			}})
			self, err := os.Executable()
			if err != nil {
				t.Fatal(err)
			}
			cmd := test.parent(world, t.Context(), scratch.MCPServer{Name: "test", Command: []string{self, serveArgument}}, "Where?")
			var log strings.Builder
			cmd.Stderr = &log
			answer, err := cmd.Output()
			if err != nil || !strings.Contains(string(answer), "at "+world.Model.URL) || !strings.Contains(string(answer), "# Scratch project") {
				t.Errorf("answer %q, error %v; want the results of both tools\n%s", answer, err, &log)
			}
			if first := world.Model.Requests()[0]; !strings.Contains(first.Prompt(), "Where?") || !first.Offers("mcp__test__locate") {
				t.Errorf("first request has prompt %q and lacks it or the server's tool", first.Prompt())
			}
		})
	}
}
