package sdkrpc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	toolShell = "bash"
	toolSpawn = "subagent"
)

// nativeTools are dsh's own. Only a root has the last five.
var nativeTools = map[string]driver.ToolGroup{
	toolShell: driver.GroupShell, "job_output": driver.GroupShell, "job_list": driver.GroupShell, "job_kill": driver.GroupShell,
	"read": driver.GroupRead, "read_image": driver.GroupRead, "glob": driver.GroupRead, "grep": driver.GroupRead,
	"write": driver.GroupEdit, "edit": driver.GroupEdit,
	"web_search": driver.GroupWeb,
	"todo_write": "",
	"skill":      "", toolSpawn: "", "subagent_fork": "", "workflow": "", "ralph": "",
}

// callID keeps the calls of dsh's own sub-agents apart from the session's.
func (s *session) callID(sessionID, id string) string {
	if sessionID == s.conversation.ID {
		return id
	}
	return sessionID + "/" + id
}

// describeCall takes the arguments as the model wrote them, which may not be JSON.
func describeCall(name, arguments, workspace string) *driver.ToolCall {
	call := &driver.ToolCall{Name: name, Kind: nativeTools[name], Title: name}
	// Unlike a struct, a map matches keys exactly as dsh does, so the title is what will run.
	var fields map[string]any
	if arguments = cmp.Or(arguments, "{}"); json.Unmarshal([]byte(arguments), &fields) != nil {
		return call
	}
	call.Input = json.RawMessage(arguments)
	if title, _ := fields[titleArguments[name]].(string); title != "" {
		call.Title = title
		if titleArguments[name] == "file_path" {
			title = paths.From(workspace, title)
			call.Paths = []string{title}
		}
	}
	return call
}

// titleArguments names the argument that says most about a call of each tool.
var titleArguments = map[string]string{
	toolShell: "command", "glob": "pattern", "grep": "pattern",
	"read": "file_path", "read_image": "file_path", "write": "file_path", "edit": "file_path",
}

func (t *turn) beginCall(id string, call *driver.ToolCall) {
	if len(t.calls) < maxOpen {
		t.calls[id] = call
		t.emit(driver.Event{Type: driver.EventToolCall, ID: id, Tool: new(*call)})
	}
}

func (t *turn) endCall(id, output string, failed bool) {
	if call := t.calls[id]; call != nil {
		delete(t.calls, id)
		call.Input, call.Failed = nil, failed || call.Name == toolShell && commandFailed.MatchString(output)
		t.emit(driver.Event{Type: driver.EventToolResult, ID: id, Text: output, Tool: call})
	}
}

// commandFailed matches the line that dsh adds to the output. To dsh, such a call is no error.
var commandFailed = regexp.MustCompile(`(?m)^\[(exit code: [1-9]\d*|killed by signal: \w+|timed out after \w+)\]\z`)

// A hunk is a run of changed lines, each with its sign.
type hunk struct {
	OldStart, OldLines, NewStart, NewLines int
	Lines                                  []string
}

func (t *turn) changedFile(id, path string, hunks []hunk) {
	call := t.calls[id]
	if call == nil || len(hunks) == 0 {
		return
	}
	var diff strings.Builder
	for _, h := range hunks {
		fmt.Fprintf(&diff, "@@ -%s +%s @@\n%s\n", lineRange(h.OldStart, h.OldLines), lineRange(h.NewStart, h.NewLines), strings.Join(h.Lines, "\n"))
	}
	call.Diffs = []driver.FileDiff{{Path: path, Hunks: diff.String()}}
}

// lineRange names an empty range by the line before it, as the unified format does.
func lineRange(start, lines int) string {
	if lines == 0 {
		start--
	}
	return fmt.Sprintf("%d,%d", start, lines)
}
