package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestARootRunsCommandsAndStopsAtADenial(t *testing.T) {
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.ask(protocol.ToolCall{ID: "c"}, protocol.RejectOnce)
		return endTurn, nil
	}}
	expect.Equal(t, "the ending", runTurn(t.Context(), f.open(seam.Spec{Root: true}), "/compact", nil).StopReason, seam.Aborted)
	expect.Contains(t, f.requests(), `"text":"/compact"`)
	expect.Equal(t, "the prompts", strings.Count(f.requests(), protocol.MethodPrompt), 1)
}

func TestOnlyAnUnboundedRootKeepsTheRepositorysSettings(t *testing.T) {
	for _, row := range []struct {
		spec seam.Spec
		kept bool
	}{
		{seam.Spec{Permission: seam.FullAccess}, false},
		{seam.Spec{Root: true, Permission: seam.ReadOnly}, false},
		{seam.Spec{Root: true, Permission: seam.FullAccess}, true},
	} {
		row.spec.Workspace = t.TempDir()
		for _, name := range []string{".codex/config.toml", ".gemini/settings.json"} {
			path := filepath.Join(row.spec.Workspace, name)
			expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			expect.NoError(t, os.WriteFile(path, nil, 0o600))
		}
		for name, preset := range presets {
			prepared, err := preset.prepare(row.spec)
			told := fmt.Sprint(prepared.env, prepared.meta)
			withheld := seam.CodeOf(err) == seam.CodeUnsupportedCapability ||
				strings.Contains(told, "OPENCODE_DISABLE_PROJECT_CONFIG=1") || strings.Contains(told, "settingSources:[user]")
			expect.Equal(t, fmt.Sprintf("whether %s keeps them, as root %v under %s", name, row.spec.Root, row.spec.Permission), !withheld, row.kept)
		}
	}
}

func TestAPersonsMCPServersReachTheAgent(t *testing.T) {
	f := &fakeAgent{t: t, answers: object{
		protocol.MethodInitialize: object{"protocolVersion": 1, "agentCapabilities": object{"mcpCapabilities": object{"http": true}}},
	}}
	f.open(seam.Spec{Root: true, MCPServers: []seam.MCPServer{
		{Name: "bare", Command: []string{"/bin/bare"}},
		{Name: "local", Command: []string{"/bin/local", "-v"}, Env: map[string]string{"A": "1"}},
		{Name: "remote", URL: "https://example.com/mcp", Headers: map[string]string{"B": "2"}},
	}})
	expect.Contains(t, f.requests(), `"command":"/bin/bare"`, `"command":"/bin/local"`, `"args":["-v"]`, `"env":[{"name":"A","value":"1"}]`,
		`"url":"https://example.com/mcp"`, `"headers":[{"name":"B","value":"2"}]`)

	_, err := New(Options{Command: os.Args[:1]}).Open(t.Context(), f.spec(seam.Spec{Root: true, MCPServers: []seam.MCPServer{{Name: toolServer}}}))
	expect.Equal(t, "the refusal of the gateway's own name", seam.CodeOf(err), seam.CodeInvalidRequest)
}
