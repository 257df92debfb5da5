package scratch

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
)

// An MCPServer is a stdio server for a parent agent to use. It gets the world's
// environment, and the model sees its tools as mcp__NAME__TOOL.
type MCPServer struct {
	// Name holds only letters, digits and underscores.
	Name    string
	Command []string
}

// ClaudeParent prepares real Claude Code to answer prompt, with the tools of
// server approved. It prints its answer to standard output.
func (w *World) ClaudeParent(ctx context.Context, server MCPServer, prompt string) *exec.Cmd {
	cmd := w.Command(ctx, "claude", append([]string{"-p", "--permission-mode", "dontAsk"}, server.ForClaude()...)...)
	cmd.Stdin = strings.NewReader(prompt)
	return cmd
}

// ForClaude returns the arguments that give Claude Code the server, with its tools approved.
func (s MCPServer) ForClaude() []string {
	config := map[string]any{"mcpServers": map[string]any{s.Name: map[string]any{"command": s.Command[0], "args": s.Command[1:], "alwaysLoad": true}}}
	return []string{"--mcp-config", literal(config), "--allowedTools", "mcp__" + s.Name}
}

// CodexParent is like ClaudeParent, for real Codex.
func (w *World) CodexParent(ctx context.Context, server MCPServer, prompt string) *exec.Cmd {
	// Codex passes a server only the variables that it is told to.
	var names []string
	for _, entry := range w.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	args := []string{"exec", "--color", "never"}
	for _, setting := range []string{
		"command=" + literal(server.Command[0]),
		"args=" + literal(server.Command[1:]),
		"env_vars=" + literal(names),
		"required=true",
		"startup_timeout_sec=120",
		`default_tools_approval_mode="approve"`,
		`omit_tools_from=["deferred","code_mode"]`,
	} {
		args = append(args, "-c", "mcp_servers."+server.Name+"."+setting)
	}
	cmd := w.Command(ctx, "codex", append(args, "-")...)
	cmd.Stdin = strings.NewReader(prompt)
	return cmd
}

// literal writes JSON, which for strings and lists of them is TOML as well.
func literal(value any) string {
	data, _ := json.Marshal(value) // Callers pass only plain values.
	return string(data)
}
