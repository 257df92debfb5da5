package workflow

import (
	"encoding/json"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// Stored runs hold these keys. If one changed, an upgrade would have them pay for every agent again.
func TestAKeyNeverChanges(t *testing.T) {
	full := script.Work{
		Kind: script.Agent, Text: "Go.", Child: "c", Backend: "b", Model: "m", ModelProvider: "p", Effort: "e", AgentType: "a",
		Schema: json.RawMessage(`{"type": "object"}`), Permission: "read-only", Worktree: true, Verify: new(""), Continuable: true,
	}
	expect.Equal(t, "the keys", []string{keyOf(script.Work{Kind: script.Agent, Text: "Go."}), keyOf(full)}, []string{"6ed8eb8fadaeb01fd4ea4ba6", "4f8bfc8253190c65f2361506"})
}
