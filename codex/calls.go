package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A commandAction is a part of a shell command, as Codex understood it.
type commandAction struct{ Type, Command, Path string }

// A change is what a patch does to one file.
type change struct {
	Path string
	Kind struct {
		Type     string
		MovePath string `json:"move_path"`
	}
	// Diff is the whole content of a file that is added or deleted.
	Diff string
}

// toolCall describes the item, or returns nil if it is no use of a tool.
func (it *item) toolCall() *driver.ToolCall {
	switch it.Type {
	case "commandExecution":
		call := &driver.ToolCall{Name: toolShell, Kind: driver.GroupShell, Title: commandTitle(it.Command, it.CommandActions)}
		for _, action := range it.CommandActions {
			if action.Type == "read" && filepath.IsAbs(action.Path) {
				call.Paths = append(call.Paths, action.Path)
			}
		}
		return call
	case "fileChange":
		call := &driver.ToolCall{Name: toolPatch, Kind: driver.GroupEdit}
		for _, change := range it.Changes {
			call.Paths = append(call.Paths, change.Path)
			if change.Kind.MovePath != "" {
				call.Paths = append(call.Paths, change.Kind.MovePath)
			}
		}
		call.Title = strings.Join(call.Paths, ", ")
		return call
	case "imageView":
		return &driver.ToolCall{Name: toolImage, Kind: driver.GroupRead, Title: it.Path, Paths: []string{it.Path}}
	case "webSearch":
		return &driver.ToolCall{Name: toolWeb, Kind: driver.GroupWeb, Title: it.Query}
	case "dynamicToolCall":
		return &driver.ToolCall{Name: it.Tool, Title: it.Tool, Input: it.Arguments}
	case "collabAgentToolCall":
		return &driver.ToolCall{Name: it.Tool, Title: cmp.Or(it.Prompt, "Sub-agents: "+it.Tool)}
	case "subAgentActivity":
		return &driver.ToolCall{Name: "sub_agent", Title: "Sub-agent " + it.AgentPath + " " + it.Kind}
	case "mcpToolCall":
		return &driver.ToolCall{Name: "mcp__" + it.Server + "__" + it.Tool, Title: it.Server + ": " + it.Tool, Input: it.Arguments}
	}
	return nil
}

// commandTitle drops the "bash -c" around a script where that loses nothing.
// Of a script that it understands, Codex may leave parts out of the actions.
func commandTitle(command string, actions []commandAction) string {
	if len(actions) == 1 {
		_, script, _ := strings.Cut(command, " -c ")
		if action := actions[0]; strings.Trim(script, `'"`) == strings.Trim(action.Command, `'"`) {
			return action.Command
		}
	}
	return command
}

func (it *item) output() string {
	var parts []string
	for _, content := range append(it.ContentItems, it.Result.Content...) {
		parts = append(parts, content.Text)
	}
	return it.AggregatedOutput + strings.Join(parts, "\n") + it.Error.Message
}

func (it *item) diffs() []driver.FileDiff {
	var diffs []driver.FileDiff
	for _, change := range it.Changes {
		diff := driver.FileDiff{Path: change.Path, Hunks: change.Diff}
		switch to := change.Kind.MovePath; {
		case change.Kind.Type == "add":
			diff.Hunks = wholeFileHunk("@@ -0,0 +1,%d @@\n", "+", change.Diff)
		case change.Kind.Type == "delete":
			diff.Hunks = wholeFileHunk("@@ -1,%d +0,0 @@\n", "-", change.Diff)
		case to != "":
			diff = driver.FileDiff{Path: to, Hunks: change.movedHunks()}
		}
		diffs = append(diffs, diff)
	}
	return diffs
}

// movedHunks drops the remark that Codex adds to the diff of a file that moves.
func (c change) movedHunks() string {
	return strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.MovePath)
}

func previewOf(changes []change) string {
	var shown strings.Builder
	for _, c := range changes {
		switch {
		case c.Kind.Type == "add":
			shown.WriteString(preview.Write(c.Path, c.Diff))
		case c.Kind.Type == "delete":
			shown.WriteString(preview.Delete(c.Path, c.Diff))
		case c.Kind.MovePath != "":
			shown.WriteString(preview.Move(c.Path, c.Kind.MovePath, c.movedHunks()))
		default:
			shown.WriteString(preview.Edit(c.Path, c.Diff))
		}
	}
	return shown.String()
}

func wholeFileHunk(header, sign, content string) string {
	if content == "" {
		return ""
	}
	var body strings.Builder
	lines := 0
	for line := range strings.Lines(content) {
		body.WriteString(sign + line)
		lines++
	}
	if !strings.HasSuffix(content, "\n") {
		body.WriteString("\n\\ No newline at end of file\n")
	}
	return fmt.Sprintf(header, lines) + body.String()
}
