package door

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/markdown"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var toolKinds = map[seam.ToolGroup]string{
	seam.GroupShell: "execute",
	seam.GroupRead:  "read",
	seam.GroupEdit:  "edit",
	seam.GroupWeb:   "fetch",
}

// describe fills in what tool knows of a call, and leaves the rest empty.
func describe(tool *seam.ToolCall, workspace string) (call protocol.ToolCall) {
	if tool == nil {
		return call
	}
	call = protocol.ToolCall{Title: tool.Title, Name: tool.Name, ToolKind: toolKinds[tool.Kind], RawInput: bytes.ToValidUTF8(tool.Input, []byte("\uFFFD"))}
	locate := func(path string, line int) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(workspace, path)
		}
		if !slices.ContainsFunc(call.Locations, func(l protocol.Location) bool { return l.Path == path }) {
			call.Locations = append(call.Locations, protocol.Location{Path: path, Line: line})
		}
		return path
	}
	for _, diff := range tool.Diffs {
		for _, h := range hunksOf(diff.Hunks) {
			call.Content = append(call.Content, h.content(locate(diff.Path, h.line)))
		}
	}
	for _, path := range tool.Paths {
		locate(path, 0)
	}
	return call
}

// announced completes a call for its first appearance.
func announced(call protocol.ToolCall) protocol.ToolCall {
	call.ID, call.Title, call.ToolKind = rand.Text(), cmp.Or(call.Title, call.Name, "Tool"), cmp.Or(call.ToolKind, "other")
	return call
}

// verbatim shows text as it is, although editors render it as Markdown.
func verbatim(text string) []protocol.ToolContent {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []protocol.ToolContent{{Type: protocol.ContentPlain, Content: protocol.Text(markdown.Block(text))}}
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// A hunk is one changed passage of a file. The protocol wants texts, not patches,
// and the file may have changed again since, so each hunk is shown by itself.
type hunk struct {
	line          int
	creates       bool
	before, after []string
}

func hunksOf(unified string) []*hunk {
	var (
		hunks    []*hunk
		previous byte
	)
	for line := range strings.Lines(unified) {
		if header := hunkHeader.FindStringSubmatch(line); header != nil {
			start, _ := strconv.Atoi(header[2]) // Digits that overflow only misplace the cursor.
			hunks = append(hunks, &hunk{line: start, creates: header[1] == "0"})
		} else if len(hunks) > 0 {
			hunks[len(hunks)-1].add(line, previous)
		}
		previous = line[0]
	}
	return hunks
}

func (h *hunk) add(line string, previous byte) {
	h.before = withLine(h.before, line, previous, '+')
	h.after = withLine(h.after, line, previous, '-')
}

// withLine adds a line to one side of a hunk, unless its sign is the other side's.
func withLine(side []string, line string, previous, other byte) []string {
	switch last := len(side) - 1; {
	case line[0] != '\\' && line[0] != other:
		return append(side, cmp.Or(line[1:], "\n"))
	case line[0] == '\\' && previous != other && last >= 0: // "\ No newline at end of file"
		side[last] = strings.TrimSuffix(side[last], "\n")
	}
	return side
}

func (h *hunk) content(path string) protocol.ToolContent {
	diff := protocol.ToolContent{Type: protocol.ContentDiff, Path: path, NewText: new(strings.Join(h.after, ""))}
	if !h.creates {
		diff.OldText = new(strings.Join(h.before, ""))
	}
	return diff
}
