package sdkrpc

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// maxOpen bounds the calls and the sub-agents that a turn keeps track of.
	maxOpen = 1024
	// maxRetries is dsh's own default. Its settings can ask for no limit at all.
	maxRetries = 5
)

// A notification has the fields of every one that is understood.
type notification struct {
	SessionID, Status string
	Event             struct {
		Type string
		Seq  int64
		Data json.RawMessage
	}
	ChildSessionID string

	// The plugin's account of an edit.
	CallID, Path string
	Hunks        []hunk
}

// eventData has the fields of every session event that is understood.
type eventData struct {
	ID       string
	Inserted []struct{}
	Chunk    block
	Message  struct{ Content blocks }
	Usage    *tokens

	CallID, Name, Arguments string
	Todos                   []struct{ Content, Status string }

	ContextWindow int64
	Retry         int
	Failure       modelError
	Reason        turnEnd
}

// A block is a part of a message, or a piece of one.
type block struct {
	Type, Text string
	ToolCallID string
	Content    blocks
	IsError    bool
}

type blocks []block

func (b blocks) text(blockType string) string {
	var text strings.Builder
	for _, block := range b {
		if block.Type == blockType {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}

// tokens is the usage of one response. InputTokens leaves out the cached ones.
type tokens struct{ InputTokens, CacheReadTokens, CacheWriteTokens, OutputTokens int64 }

// notified runs on the read loop.
func (s *session) notified(method string, params json.RawMessage) {
	var n notification
	if json.Unmarshal(params, &n) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.turn; {
	case t == nil:
		return
	case method == "session.event":
		s.sessionEvent(t, n)
	case method == "session.status" && n.SessionID == s.conversation.ID:
		t.idle = n.Status == "idle" && (t.received || t.outcome != nil)
	case method == "subagent.started" && len(t.subagents) < maxOpen:
		t.subagents[n.ChildSessionID] = true
	case method == "subagent.finished":
		delete(t.subagents, n.ChildSessionID)
	case method == "tool.changed":
		t.changedFile(s.callID(n.SessionID, n.CallID), n.Path, n.Hunks)
	}
	select {
	case s.turn.changed <- struct{}{}:
	default:
	}
}

// sessionEvent shows what dsh's own sub-agents do and spend, but not what they say.
func (s *session) sessionEvent(t *turn, n notification) {
	var data eventData
	// Events use the same names for fields of different types, and the rest is still decoded.
	_ = json.Unmarshal(n.Event.Data, &data)
	own := n.SessionID == s.conversation.ID
	t.emit(driver.Event{Type: driver.EventProgress})
	if own {
		s.ownEvent(t, n.Event.Type, n.Event.Seq, data)
	}
	switch n.Event.Type {
	case "tool/call":
		t.beginCall(s.callID(n.SessionID, data.CallID), describeCall(data.Name, data.Arguments, s.workspace))
	case "tool/result":
		for _, result := range data.Message.Content {
			t.endCall(s.callID(n.SessionID, result.ToolCallID), result.Content.text("text"), result.IsError)
		}
	case "assistant/message", "compaction/summary":
		if used := data.Usage; used != nil {
			input := used.InputTokens + used.CacheReadTokens + used.CacheWriteTokens
			event := driver.Event{Type: driver.EventUsage, Usage: &driver.Usage{
				InputTokens: &input, CachedInputTokens: &used.CacheReadTokens, OutputTokens: &used.OutputTokens,
			}}
			if own && s.window > 0 && n.Event.Type == "assistant/message" {
				event.Context = &driver.ContextUse{Used: input + used.OutputTokens, Size: s.window}
			}
			t.emit(event)
		}
	case "llm/retry":
		if data.Retry > maxRetries {
			t.gaveUp = new(data.Failure.outcome())
		} else {
			t.emit(driver.Event{Type: driver.EventNotice, Text: fmt.Sprintf("dsh asks the model again (retry %d): %s", data.Retry, data.Failure.Message)})
		}
	}
}

func (s *session) ownEvent(t *turn, eventType string, seq int64, data eventData) {
	switch eventType {
	case "agent/inbox/spliced":
		// The seam sends one prompt at a time, so its receipt need not be awaited.
		if len(data.Inserted) > 0 {
			t.accept()
		}
	case "user/message":
		t.recorded = true
		if t.steers[data.ID] {
			t.emit(driver.Event{Type: driver.EventMessage, ID: data.ID})
		}
	case "assistant/chunk":
		if kind, ok := map[string]driver.EventType{"text-delta": driver.EventText, "reasoning-delta": driver.EventThought}[data.Chunk.Type]; ok {
			t.streamed[kind] = true
			t.say(kind, data.Chunk.Text)
		}
	case "assistant/message":
		// The newer dialect sends no pieces.
		if !t.streamed[driver.EventThought] {
			t.say(driver.EventThought, data.Message.Content.text("reasoning"))
		}
		if !t.streamed[driver.EventText] {
			t.say(driver.EventText, data.Message.Content.text("text"))
		}
		t.nextReply()
	case "llm/retry", "step/start":
		t.nextReply()
	case "todo/write":
		plan := make([]driver.PlanStep, len(data.Todos))
		for i, todo := range data.Todos {
			plan[i] = driver.PlanStep{Text: todo.Content, Status: todo.Status}
		}
		t.emit(driver.Event{Type: driver.EventPlan, Plan: plan})
	case "request/context":
		s.window = data.ContextWindow
	case "turn/end":
		t.outcome, t.lastSeq = new(data.Reason.outcome()), seq
	}
}

func (t *turn) say(kind driver.EventType, text string) {
	if text != "" {
		t.emit(driver.Event{Type: kind, ID: fmt.Sprintf("%s-%s-%d", t.messageID, kind, t.reply), Text: text})
	}
}

func (t *turn) nextReply() {
	t.reply++
	clear(t.streamed)
}
