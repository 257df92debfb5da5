package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// provider is an agent with one tool, a shell, and no sandbox.
type provider struct{}

// Describe declares only what Open honours. The seam refuses the rest.
func (provider) Describe([]string) driver.Description {
	return driver.Description{
		Kind:         "minimal",
		Capabilities: driver.Capabilities{Persona: true, Model: true, DepthLimit: true, Fork: true, Continuable: true},
		Credentials:  []string{"DEEPSEEK_API_KEY"},
	}
}

func (provider) Open(_ context.Context, spec driver.Spec) (driver.Session, error) {
	s := &session{spec: spec, env: map[string]string{}}
	for _, entry := range spec.Env {
		name, value, _ := strings.Cut(entry, "=")
		s.env[name] = value
	}
	system := spec.Instructions
	if rules, err := os.ReadFile(filepath.Join(spec.Workspace, "AGENTS.md")); err == nil && !spec.NoInstructionFiles {
		system += "\n\n" + string(rules)
	}
	s.history = []message{{Role: "system", Content: system}}
	if spec.Resume != nil {
		return s, json.Unmarshal(spec.Resume.State, &s.history)
	}
	return s, nil
}

type session struct {
	spec    driver.Spec
	env     map[string]string
	history []message
}

func (*session) Close() error { return nil }

func (s *session) Turn(ctx context.Context, input driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	s.history = append(s.history, message{Role: "user", Content: input.Text})
	s.save(emit)
	defer s.save(emit)
	emit(driver.Event{Type: driver.EventMessage, ID: input.ID})
	for {
		reply, outcome := s.ask(ctx, emit)
		if ctx.Err() != nil {
			return driver.Outcome{StopReason: driver.Aborted}, nil
		}
		s.history = append(s.history, reply)
		if outcome.StopReason != driver.Completed || len(reply.Calls) == 0 {
			return outcome, nil
		}
		for _, c := range reply.Calls {
			s.history = append(s.history, message{Role: "tool", CallID: c.ID, Content: s.perform(ctx, c, emit)})
		}
	}
}

// save has the seam store what a resume needs. A runtime that keeps its own history would give only an ID.
func (s *session) save(emit func(driver.Event)) {
	state, _ := json.Marshal(s.history) // It has only strings.
	emit(driver.Event{Type: driver.EventSession, Conversation: &driver.Conversation{State: state}})
}

// perform runs a tool call, and returns what the model is told of it.
func (s *session) perform(ctx context.Context, c call, emit func(driver.Event)) string {
	var arguments struct{ Command string }
	if err := json.Unmarshal([]byte(c.Function.Arguments), &arguments); err != nil || c.Function.Name != "bash" {
		return "The only tool is bash, which takes a command."
	}
	emit(driver.Event{Type: driver.EventToolCall, ID: c.ID, Tool: &driver.ToolCall{Name: "bash", Kind: driver.GroupShell, Title: arguments.Command}})
	output, err := s.shell(ctx, arguments.Command)
	if err != nil {
		output += err.Error()
	}
	emit(driver.Event{Type: driver.EventToolResult, ID: c.ID, Text: output, Tool: &driver.ToolCall{Failed: err != nil}})
	return output
}

// shell goes through Launch, so that nothing that the command starts outlives it.
func (s *session) shell(ctx context.Context, command string) (string, error) {
	var blanked []string
	for _, name := range s.spec.Hidden {
		blanked = append(blanked, name+"=")
	}
	process, err := s.spec.Launch([]string{"bash", "-c", "exec </dev/null 2>&1\n" + command}, blanked...)
	if err != nil {
		return "", err
	}
	end := func() { _ = process.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()
	output, err := io.ReadAll(io.LimitReader(process, 1<<20))
	return string(output), err
}

// The rest is a client for the Chat Completions API.

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Thought string `json:"reasoning_content,omitempty"`
	Calls   []call `json:"tool_calls,omitempty"`
	CallID  string `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chunk struct {
	Choices [1]struct {
		Delta  message
		Finish string `json:"finish_reason"`
	}
	Usage *struct {
		Input  *int64 `json:"prompt_tokens"`
		Cached *int64 `json:"prompt_cache_hit_tokens"`
		Output *int64 `json:"completion_tokens"`
	}
}

var (
	tools = json.RawMessage(`[{"type": "function", "function": {"name": "bash", "description": "Run a command.",
		"parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}}}]`)
	endings  = map[string]driver.StopReason{"stop": driver.Completed, "tool_calls": driver.Completed, "length": driver.MaxTokens, "content_filter": driver.Refusal}
	failures = map[int]driver.Failure{http.StatusUnauthorized: driver.FailureAuth, http.StatusTooManyRequests: driver.FailureRateLimit}
)

func (s *session) ask(ctx context.Context, emit func(driver.Event)) (message, driver.Outcome) {
	response, err := s.post(ctx)
	if err != nil {
		return message{}, driver.Failed(driver.FailureModel, "%v", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return listen(response.Body, strconv.Itoa(len(s.history)), emit)
	}
	var body struct{ Error struct{ Code string } }
	if json.NewDecoder(response.Body).Decode(&body) == nil && body.Error.Code == "context_length_exceeded" {
		return message{}, driver.Failed(driver.FailureContext, "The conversation is too long.")
	}
	return message{}, driver.Failed(cmp.Or(failures[response.StatusCode], driver.FailureModel), "%s", response.Status)
}

func (s *session) post(ctx context.Context) (*http.Response, error) {
	body, err := json.Marshal(map[string]any{"model": cmp.Or(s.spec.Model, "deepseek-v4-flash"), "messages": s.history, "tools": tools, "stream": true})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.env["DEEPSEEK_BASE_URL"]+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+s.env["DEEPSEEK_API_KEY"])
	return http.DefaultClient.Do(request)
}

// listen turns a stream into events, and into the message that they add up to.
func listen(stream io.Reader, id string, emit func(driver.Event)) (message, driver.Outcome) {
	reply, outcome := message{Role: "assistant"}, driver.Failed(driver.FailureModel, "The model's stream ended early.")
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var c chunk
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data:")), &c) != nil {
			continue
		}
		reply.add(c.Choices[0].Delta, id, emit)
		if reason, ended := endings[c.Choices[0].Finish]; ended {
			outcome = driver.Outcome{StopReason: reason}
		}
		if u := c.Usage; u != nil {
			emit(driver.Event{Type: driver.EventUsage, Usage: &driver.Usage{InputTokens: u.Input, CachedInputTokens: u.Cached, OutputTokens: u.Output}})
		}
	}
	return reply, outcome
}

func (m *message) add(delta message, id string, emit func(driver.Event)) {
	if m.Thought += delta.Thought; delta.Thought != "" {
		emit(driver.Event{Type: driver.EventThought, ID: id, Text: delta.Thought})
	}
	if m.Content += delta.Content; delta.Content != "" {
		emit(driver.Event{Type: driver.EventText, ID: id, Text: delta.Content})
	}
	for _, piece := range delta.Calls {
		if piece.ID != "" || len(m.Calls) == 0 {
			m.Calls = append(m.Calls, piece)
		} else {
			m.Calls[len(m.Calls)-1].Function.Arguments += piece.Function.Arguments
		}
	}
}
