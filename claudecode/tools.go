package claudecode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	shellTool = "Bash"
	fetchTool = "WebFetch"
)

// builtinTools are the only built-in tools that a child can have. The others
// start sub-agents, ask questions, or work on after the turn.
var builtinTools = map[string]driver.ToolGroup{
	shellTool:      driver.GroupShell,
	"Read":         driver.GroupRead,
	"Glob":         driver.GroupRead,
	"Grep":         driver.GroupRead,
	"Edit":         driver.GroupEdit,
	"Write":        driver.GroupEdit,
	"NotebookEdit": driver.GroupEdit,
	fetchTool:      driver.GroupWeb,
	"WebSearch":    driver.GroupWeb,
}

func offeredTools(spec driver.Spec) []string {
	// A search runs at the model's vendor, but a fetch leaves from this machine.
	online := spec.Network || spec.Permission == driver.FullAccess
	names := slices.Sorted(maps.Keys(builtinTools))
	if spec.Root {
		names = append(names, rootTools...)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !spec.Filter.Allows(name) || name == fetchTool && !online
	})
}

func describeCall(name string, input json.RawMessage, workspace string) driver.ToolCall {
	var in struct {
		Command, Pattern, Query, URL, Host, Path, Description, Skill string

		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
	}
	_ = json.Unmarshal(input, &in) // The model writes the input; what does not fit is not shown.
	path := cmp.Or(in.File, in.Notebook, in.Path)
	call := driver.ToolCall{
		Name: name, Kind: builtinTools[name], Input: input,
		Title: cmp.Or(in.Command, in.Pattern, in.Query, in.URL, in.Host, path, in.Description, in.Skill, name),
	}
	if path != "" && call.Kind != "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(workspace, path)
		}
		call.Paths = []string{path}
	}
	return call
}

// previewOf shows what a call would do to its file, or returns "" if it is no edit.
func previewOf(call driver.ToolCall) string {
	var fields map[string]any // A map matches keys exactly, as Claude Code does.
	if json.Unmarshal(call.Input, &fields) != nil || len(call.Paths) == 0 {
		return ""
	}
	field := func(name string) string { text, _ := fields[name].(string); return text }
	switch path := call.Paths[0]; call.Name {
	case "Write":
		return preview.Write(path, field("content"))
	case "Edit":
		return preview.Replace(path, field("old_string"), field("new_string"), fields["replace_all"] == true)
	case "NotebookEdit":
		return preview.Cell(path, field("cell_id"), cmp.Or(field("edit_mode"), "replace"), field("new_source"))
	}
	return ""
}

// hunksOf turns what Edit or Write reports into unified format.
func hunksOf(report json.RawMessage) string {
	var change struct {
		Type            string
		Content         string
		StructuredPatch []struct {
			OldStart, OldLines, NewStart, NewLines int
			Lines                                  []string
		}
	}
	if json.Unmarshal(report, &change) != nil {
		return ""
	}
	var hunks strings.Builder
	for _, hunk := range change.StructuredPatch {
		fmt.Fprintf(&hunks, "@@ -%d,%d +%d,%d @@\n%s\n",
			hunk.OldStart, hunk.OldLines, hunk.NewStart, hunk.NewLines, strings.Join(hunk.Lines, "\n"))
	}
	if change.Type == "create" && hunks.Len() == 0 && change.Content != "" {
		lines := slices.Collect(strings.Lines(change.Content))
		fmt.Fprintf(&hunks, "@@ -0,0 +1,%d @@\n+%s", len(lines), strings.Join(lines, "+"))
		if !strings.HasSuffix(change.Content, "\n") {
			hunks.WriteString("\n\\ No newline at end of file\n")
		}
	}
	return hunks.String()
}
