package scratch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// A ClaudeSession is real Claude Code that stays open between turns, as in a terminal.
type ClaudeSession struct {
	// Elicit plays the user in a dialog of an MCP server. It returns the form's content, or nil to decline.
	Elicit func(message string) map[string]any

	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *json.Decoder
	stderr strings.Builder
}

// OpenClaude starts a session with these further arguments. The caller must Close it.
func (w *World) OpenClaude(ctx context.Context, args ...string) (_ *ClaudeSession, err error) {
	streaming := []string{"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk"}
	s := &ClaudeSession{cmd: w.Command(ctx, "claude", append(streaming, args...)...), Elicit: func(string) map[string]any { return nil }}
	s.cmd.Stderr = &s.stderr
	if s.stdin, err = s.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.stdout = json.NewDecoder(stdout)
	return s, s.cmd.Start()
}

// Type gives the session a prompt.
func (s *ClaudeSession) Type(prompt string) error {
	return s.send(map[string]any{"type": "user", "message": map[string]any{"role": "user", "content": prompt}})
}

func (s *ClaudeSession) send(message map[string]any) error {
	return json.NewEncoder(s.stdin).Encode(message)
}

// Answer returns that of the next turn to end, whoever began it.
func (s *ClaudeSession) Answer() (string, error) {
	for {
		var m struct {
			Type, Result string
			ID           string `json:"request_id"`
			Request      struct{ Subtype, Message string }
		}
		var line json.RawMessage
		if err := s.stdout.Decode(&line); err != nil {
			return "", fmt.Errorf("the session of Claude Code ended before its answer: %w", err)
		}
		if _ = json.Unmarshal(line, &m); m.Type == "result" { // Other messages give these names other types.
			return m.Result, nil
		}
		if m.Request.Subtype != "elicitation" {
			continue
		}
		response := map[string]any{"action": "decline"}
		if content := s.Elicit(m.Request.Message); content != nil {
			response = map[string]any{"action": "accept", "content": content}
		}
		if err := s.send(map[string]any{"type": "control_response", "response": map[string]any{"subtype": "success", "request_id": m.ID, "response": response}}); err != nil {
			return "", err
		}
	}
}

// Close returns when Claude Code has left.
func (s *ClaudeSession) Close() error {
	_ = s.stdin.Close() // Wait tells more.
	if err := s.cmd.Wait(); err != nil {
		return fmt.Errorf("claude: %w\n%s", err, &s.stderr)
	}
	return nil
}
