package codex

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const paragraph = "\n\n"

// An item is one step of a turn. Type says which of its fields are set.
type item struct {
	Type, ID, Status string

	ClientID       string   // userMessage
	Text, Delivery string   // agentMessage
	Summary        []string // reasoning

	Command, AggregatedOutput string // commandExecution
	CommandActions            []commandAction

	Changes     []change // fileChange
	Query, Path string   // webSearch, imageView

	Prompt          string // collabAgentToolCall
	Kind, AgentPath string // subAgentActivity

	Server, Tool string // mcpToolCall, dynamicToolCall
	Arguments    json.RawMessage
	ContentItems []struct{ Text string }
	Result       struct{ Content []struct{ Text string } }
	Error        struct{ Message string }
}

// A stream is a message or a thought as emitted so far.
type stream struct {
	// id is not the item's: a retry or a later turn may use that again.
	id   string
	text strings.Builder
	// aside marks a message to the user in mid-turn, which is never the answer.
	aside bool
}

func (t *turn) itemStarted(it *item) {
	switch it.Type {
	case "agentMessage", "reasoning":
		delete(t.streams, it.ID)
		if it.Delivery == "async" {
			t.streams[it.ID] = &stream{aside: true}
		}
	case "commandExecution":
		t.commands = append(t.commands, it.ID)
	case "contextCompaction":
		t.notice("Codex is compacting the conversation.")
	}
	if call := it.toolCall(); call != nil {
		t.calls[it.ID], t.changes[it.ID] = call, it.Changes
		t.emit(driver.Event{Type: driver.EventToolCall, ID: it.ID, Tool: call})
	} else {
		t.emit(driver.Event{Type: driver.EventProgress})
	}
}

func (t *turn) itemCompleted(it *item) {
	switch call := it.toolCall(); {
	case call != nil:
		if t.calls[it.ID] == nil {
			t.itemStarted(it)
		}
		delete(t.calls, it.ID)
		delete(t.changes, it.ID)
		call.Failed = it.Status == "failed" || it.Status == "declined"
		if !call.Failed {
			call.Diffs = it.diffs()
		}
		t.emit(driver.Event{Type: driver.EventToolResult, ID: it.ID, Text: it.output(), Tool: call})
	case it.Type == "userMessage" && it.ClientID != "" && it.ClientID != t.messageID:
		t.emit(driver.Event{Type: driver.EventMessage, ID: it.ClientID})
	case it.Type == "agentMessage" && it.Delivery == "async":
		t.notice(it.Text)
	case it.Type == "agentMessage":
		t.complete(driver.EventText, it.ID, it.Text)
	case it.Type == "reasoning":
		t.complete(driver.EventThought, it.ID, strings.Join(it.Summary, paragraph))
	}
}

// write emits the next piece of an item's text.
func (t *turn) write(kind driver.EventType, itemID, piece string) {
	s := t.streams[itemID]
	if piece == "" || s != nil && s.aside {
		return
	}
	if s == nil {
		s = &stream{id: rand.Text()}
		t.streams[itemID] = s
	}
	s.text.WriteString(piece)
	if kind == driver.EventText && strings.TrimSpace(piece) != "" {
		t.answer = s
	}
	t.emit(driver.Event{Type: kind, ID: s.id, Text: piece})
}

// complete emits what the deltas left out. If they said something else, the
// whole text follows as a new message.
func (t *turn) complete(kind driver.EventType, itemID, text string) {
	if s := t.streams[itemID]; s != nil {
		var continues bool
		if text, continues = strings.CutPrefix(text, s.text.String()); !continues {
			delete(t.streams, itemID)
		}
	}
	t.write(kind, itemID, text)
	delete(t.streams, itemID)
}

// closeCalls gives a result to each call that the turn's end has overtaken.
func (t *turn) closeCalls() {
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		call := *t.calls[id]
		call.Failed = t.status != "completed"
		t.emit(driver.Event{Type: driver.EventToolResult, ID: id, Text: "The turn ended before this call did.", Tool: &call})
	}
}
