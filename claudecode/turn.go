package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A turn translates the messages of one Turn into events. It spans one or more
// of Claude Code's runs, each of which ends with a result. The session's mutex
// guards it until done is closed.
type turn struct {
	ctx       context.Context // Ends with an interrupt, or with the turn.
	workspace string
	emit      func(driver.Event)
	isCommand bool

	unfinished map[string]*pending // By the uuid that Claude Code knows.
	running    bool                // A run has begun, and its result is to come.
	moved      chan struct{}       // Signals that a message changed its state.
	done       chan struct{}

	reply   reply
	calls   map[string]driver.ToolCall
	window  window
	run     run
	outcome driver.Outcome
	// lastEntry is the uuid of the latest message in the session's file.
	lastEntry string
}

// A pending message is one that Claude Code has not finished with.
type pending struct {
	messageID string
	state     string // Empty until Claude Code has received it.
}

// A run holds what was seen since the last result, to make sense of the next.
type run struct {
	errorClass string
	retryAt    time.Time
	candidate  json.RawMessage

	compactError string
}

func newTurn(ctx context.Context, workspace string, emit func(driver.Event)) *turn {
	return &turn{
		ctx: ctx, workspace: workspace, emit: emit,
		unfinished: map[string]*pending{},
		moved:      make(chan struct{}, 1),
		done:       make(chan struct{}),
		reply:      reply{emit: emit},
		calls:      map[string]driver.ToolCall{},
	}
}

func (t *turn) ending() driver.Outcome {
	switch {
	case t.outcome.StopReason != "":
		return t.outcome
	case t.ctx.Err() != nil:
		return driver.Outcome{StopReason: driver.Aborted}
	}
	return driver.Failed(driver.FailureProtocol, "Claude Code dropped the message without a result")
}

func (t *turn) take(m *sdkMessage) {
	if m.Agent != "" {
		// A sub-agent's tool calls are shown, since a person may be asked about
		// them. Its words are for its parent alone.
		t.emit(driver.Event{Type: driver.EventProgress})
		t.onToolCalls(m)
		t.onToolResults(m)
		return
	}
	t.window.note(m.Message.Usage)
	t.window.note(m.Event.Usage)
	switch m.Type {
	case "command_lifecycle":
		t.onLifecycle(m)
	case "stream_event":
		t.reply.onStream(m)
	case "assistant":
		t.lastEntry = m.UUID
		t.onAssistant(m)
	case "user":
		t.lastEntry = m.UUID
		t.onToolResults(m)
	case "system":
		t.onSystem(m)
	case "result":
		t.onResult(m)
	case "rate_limit_event":
		if quota := m.RateLimit.quota(); quota != nil {
			t.emit(driver.Event{Type: driver.EventQuota, Quota: quota})
		}
		if m.RateLimit.Status == "rejected" && m.RateLimit.ResetsAt > 0 {
			t.run.retryAt = time.Unix(m.RateLimit.ResetsAt, 0)
		}
	default:
		t.emit(driver.Event{Type: driver.EventProgress})
	}
}

func (t *turn) onLifecycle(m *sdkMessage) {
	message := t.unfinished[m.Command]
	if message == nil || message.state == m.State {
		return
	}
	switch message.state = m.State; m.State {
	case "queued":
	case "started":
		t.emit(driver.Event{Type: driver.EventMessage, ID: message.messageID})
	default:
		delete(t.unfinished, m.Command)
	}
	select {
	case t.moved <- struct{}{}:
	default:
	}
}

func (t *turn) onAssistant(m *sdkMessage) {
	if m.Error != "" {
		// Claude Code's own words about a failure. The result repeats them.
		t.run.errorClass = m.Error
		return
	}
	if t.isCommand && m.Message.Model == "<synthetic>" {
		return // What a command prints is in its result. A compaction repeats what earlier ones printed.
	}
	t.reply.onWhole(m)
	t.onToolCalls(m)
}

func (t *turn) onToolCalls(m *sdkMessage) {
	for _, block := range m.Message.Content {
		switch {
		case block.Type != "tool_use":
		case block.Name == answerTool:
			t.run.candidate = block.Input
		default:
			call := describeCall(block.Name, block.Input, t.workspace)
			t.calls[block.ID] = call
			if call.Name != todoTool {
				t.emit(driver.Event{Type: driver.EventToolCall, ID: block.ID, Tool: new(call)})
			}
		}
	}
}

func (t *turn) onToolResults(m *sdkMessage) {
	for _, block := range m.Message.Content {
		call, ok := t.calls[block.ToolUseID]
		if !ok {
			continue
		}
		delete(t.calls, block.ToolUseID)
		t.reply.end()
		if call.Name == todoTool {
			if !block.IsError && m.Agent == "" {
				t.emit(driver.Event{Type: driver.EventPlan, Plan: todoList(call.Input)})
			}
			continue
		}
		call.Input, call.Failed = nil, block.IsError
		if call.Kind == driver.GroupEdit && len(call.Paths) > 0 {
			if hunks := hunksOf(m.ToolReport); hunks != "" {
				call.Diffs = []driver.FileDiff{{Path: call.Paths[0], Hunks: hunks}}
			}
		}
		t.emit(driver.Event{Type: driver.EventToolResult, ID: block.ToolUseID, Text: block.Content.text(), Tool: &call})
	}
}

func (t *turn) onSystem(m *sdkMessage) {
	switch m.Subtype {
	case "init":
		t.onInit(m)
	case "api_retry":
		cause := m.Error
		if m.ErrorStatus != 0 {
			cause = fmt.Sprintf("HTTP %d", m.ErrorStatus)
		}
		t.notice("the model request failed (%s); retry %d of %d", cause, m.Attempt, m.MaxRetries)
	case "model_fallback", "model_refusal_fallback":
		t.notice("Claude Code switched from the model %s to %s", m.OriginalModel, m.FallbackModel)
	case "compact_boundary":
		t.notice("Claude Code summarized the conversation to make room")
	case "status":
		t.run.compactError = cmp.Or(m.CompactError, t.run.compactError)
		t.emit(driver.Event{Type: driver.EventProgress})
	case "informational":
		t.notice("%s", m.Content)
	case "permission_denied":
		t.emit(driver.Event{Type: driver.EventApproval, Approval: &driver.Approval{
			CallID: m.ToolUseID, Tool: m.ToolName, Action: t.calls[m.ToolUseID].Title,
			Reason: cmp.Or(m.Reason, "denied by Claude Code's settings"),
		}})
	case "task_progress":
		t.emit(driver.Event{Type: driver.EventProgress, ID: m.ToolUseID, Text: cmp.Or(m.Summary, m.Description)})
	default:
		t.emit(driver.Event{Type: driver.EventProgress})
	}
}

func (t *turn) onInit(m *sdkMessage) {
	t.running, t.window.model = true, m.Model
	if t.outcome.Diagnostic != "" {
		t.notice("going on with a newer message after a failure: %s", t.outcome.Diagnostic)
	}
	for _, server := range m.MCPServers {
		if server.Status == "failed" {
			t.notice("the MCP server %q failed to start, so its tools are missing", server.Name)
		}
	}
}

func (t *turn) onResult(m *sdkMessage) {
	if t.outcome = t.run.outcome(m); t.isCommand && m.TerminalReason == "" && !m.IsError {
		t.outcome = t.endLocalCommand(m)
	}
	t.run, t.running = run{}, false
	t.reply.end()
}

func (t *turn) notice(format string, args ...any) {
	t.emit(driver.Event{Type: driver.EventNotice, Text: fmt.Sprintf(format, args...)})
}
