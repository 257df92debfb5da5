package conversations

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// However a file's entries point at one another, each is told at most once, and no call without its result.
func FuzzTranscript(f *testing.F) {
	f.Add(strings.Join([]string{
		said("1", "4", "user", `"go"`), said("2a", "1", "assistant", use("a")), said("2b", "2a", "assistant", use("b")), said("3", "2b", "user", result("a")),
		`{"uuid":"4","parentUuid":"3","type":"user","isCompactSummary":true,"compactMetadata":{"preservedMessages":{"uuids":["1"]}},"attachment":{"type":"queued_command","prompt":"more"}}`,
	}, "\n"), "b")
	file := filepath.Join(f.TempDir(), "session.jsonl")
	f.Fuzz(func(t *testing.T, text, call string) {
		expect.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		whole, err := readTranscript(file)
		expect.NoError(t, err)
		thread, seen := whole.thread(call), map[string]bool{}
		for _, e := range thread {
			if seen[e.UUID] {
				t.Errorf("%q is there twice", e.UUID)
			}
			seen[e.UUID] = true
		}
		expectTellable(t, thread.events())
	})
}

func FuzzItem(f *testing.F) {
	f.Add(`{"type":"mcpToolCall","status":"failed","server":"s","tool":"t","arguments":{},"result":{"content":[{"type":"text","text":"a"},{"type":"image"}]}}`)
	f.Add(`{"type":"fileChange","changes":[{"path":"a","diff":"+b"}],"content":"c"}`)
	f.Fuzz(func(t *testing.T, text string) {
		var it item
		_ = json.Unmarshal([]byte(text), &it)
		expectTellable(t, it.events())
	})
}

func expectTellable(t *testing.T, events []driver.Event) {
	for _, event := range events {
		if isTool := event.Type == driver.EventToolCall || event.Type == driver.EventToolResult; isTool != (event.Tool != nil) || event.Type == driver.EventThought {
			t.Errorf("it gave %+v", event)
		}
	}
	if _, err := json.Marshal(events); err != nil {
		t.Errorf("the events cannot be stored: %v", err)
	}
}
