package conversations

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// These shapes are those of real transcripts, which the tests of the command also read.
func said(id, parent, role, content string) string {
	return fmt.Sprintf(`{"uuid":%q,"parentUuid":%q,"type":%q,"message":{"id":%q,"content":%s}}`, id, parent, role, map[string]string{"assistant": "msg" + id[:1]}[role], content)
}

func use(id string) string {
	return fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":"Bash","input":{}}]`, id)
}

func result(id string) string {
	return fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":"out-%[1]s"}]`, id)
}

func TestATranscriptIsToldAsItsModelSawIt(t *testing.T) {
	for name, test := range map[string]struct {
		call, want string
		lines      []string
	}{
		"parallel calls, and one in flight": {"c", "go|call|call|out-b|out-a|next", []string{
			said("1", "", "user", `"go"`), said("2a", "1", "assistant", use("a")), said("2b", "2a", "assistant", use("b")),
			said("3", "2b", "user", result("b")), said("4", "2a", "user", result("a")),
			said("5a", "4", "assistant", `[{"type":"thinking","thinking":"private"},{"type":"text","text":"next"}]`), said("5b", "5a", "assistant", use("c")),
		}},
		"the user went back": {"", "first|one|instead", []string{
			said("1", "", "user", `"first"`), said("2", "1", "assistant", `"one"`), said("3", "2", "user", `"regretted"`),
			said("4", "3", "assistant", use("a")), said("5", "4", "user", result("a")), said("6", "2", "user", `"instead"`),
		}},
		"a summary": {"", "summary|kept|later", []string{
			said("1", "", "user", `"forgotten"`), said("2", "1", "assistant", `"kept"`),
			`{"uuid":"3","parentUuid":null,"type":"system","compactMetadata":{"preservedMessages":{"uuids":["2"]}}}`,
			`{"uuid":"4","parentUuid":"3","type":"user","isCompactSummary":true,"message":{"content":"summary"}}`,
			said("5", "4", "user", `"<local-command-stdout>Compacted</local-command-stdout>"`), said("6", "5", "user", `"later"`),
		}},
		"a picture, and a prompt in mid-turn": {"", "[an image, left out]|also this|fine", []string{
			said("1", "", "user", `[{"type":"image","source":{}}]`),
			`{"uuid":"2","parentUuid":"1","type":"attachment","attachment":{"type":"queued_command","prompt":"also this"}}`, said("3", "2", "assistant", `"fine"`),
		}},
		"damage": {"", "a|b", []string{
			"", "not JSON", `{"uuid":7}`, said("1", "2", "user", `"a"`) + "\r", said("2", "1", "assistant", `"b"`), `{"uuid":"3","parentUu`,
		}},
	} {
		home := t.TempDir()
		dir := filepath.Join(home, ".claude", "projects", "a-project")
		expect.NoError(t, os.MkdirAll(dir, 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "s.jsonl"), []byte(strings.Join(test.lines, "\n")), 0o600))
		events, err := Machine{Env: []string{"HOME=" + home}}.Recall(t.Context(), "claude-code:s", test.call)
		expect.NoError(t, err)
		var told []string
		for _, event := range events {
			told = append(told, cmp.Or(event.Text, "call"))
		}
		if got := strings.Join(told, "|"); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
