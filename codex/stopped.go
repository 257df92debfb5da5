package codex

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// isRawItem reports whether a notification carries an item of the model's own conversation,
// as it does in a thread that was started with experimentalRawEvents. Only there does
// Codex show a command that its sandbox stopped at once. Its schema leaves the method out.
func isRawItem(method string) bool { return method == "rawResponseItem/completed" }

// A rawCall is the model's call for a command, or for a script that runs some.
type rawCall struct {
	title  string
	script bool
	// earlier is how many commands the turn had reported before it.
	earlier int
}

var (
	// sandboxRefusal has the words by which Codex takes a failure for the sandbox's doing.
	sandboxRefusal = regexp.MustCompile(`(?i)read-only file system|operation not permitted|permission denied`)
	// commandArgument is the command in a script's call, if it is a plain string.
	commandArgument = regexp.MustCompile(`\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*")\s*[,}]`)
	// outputHeader is what Codex puts before the output of a command or a script.
	outputHeader = regexp.MustCompile(`\A(?:Chunk ID|Script )(?s:.*?)\nOutput:\n`)
)

// rawItem reports a command that Codex has left out.
func (t *turn) rawItem(params json.RawMessage) {
	it := wire.Decode[struct {
		Item struct {
			Name, Arguments, Input string
			CallID                 string `json:"call_id"`
			Output                 json.RawMessage
		}
	}](params).Item
	switch call, known := t.rawCalls[it.CallID]; {
	case it.Name == toolShell:
		t.rawCalls[it.CallID] = rawCall{title: field(it.Arguments, "cmd")}
	case strings.Contains(it.Input, toolShell) && it.Name != toolPatch:
		t.rawCalls[it.CallID] = rawCall{title: scriptTitle(it.Input), script: true, earlier: len(t.commands)}
	case known:
		delete(t.rawCalls, it.CallID)
		// A script's commands have ids of their own.
		if slices.Contains(t.commands, it.CallID) || call.script && len(t.commands) > call.earlier {
			return
		}
		if output := rawOutput(it.Output); sandboxRefusal.MatchString(output) {
			tool := driver.ToolCall{Name: toolShell, Kind: driver.GroupShell, Title: call.title}
			t.emit(driver.Event{Type: driver.EventToolCall, ID: it.CallID, Tool: new(tool)})
			tool.Failed = true
			t.emit(driver.Event{Type: driver.EventToolResult, ID: it.CallID, Tool: &tool, Text: output})
		}
	}
}

// scriptTitle returns a script's one command, or else the script.
func scriptTitle(script string) string {
	if found := commandArgument.FindAllStringSubmatch(script, 2); len(found) == 1 {
		_ = json.Unmarshal([]byte(found[0][1]), &script) // It stays if JavaScript's string is not JSON's.
	}
	return script
}

// rawOutput returns what the commands printed. A script gives it in parts, and may give
// a command's whole result as JSON.
func rawOutput(output json.RawMessage) string {
	var whole strings.Builder
	whole.WriteString(wire.Decode[string](output))
	for _, part := range wire.Decode[[]struct{ Text string }](output) {
		whole.WriteString(cmp.Or(field(part.Text, "output"), part.Text))
	}
	return outputHeader.ReplaceAllString(whole.String(), "")
}

// field returns a string of a JSON object that the model has written, or "".
func field(text, name string) string {
	var fields object
	_ = json.Unmarshal([]byte(text), &fields) // It need not be JSON.
	value, _ := fields[name].(string)
	return value
}
