package acp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// Past either limit, the calls in progress are given up for failed.
	maxOpenCalls = 1024
	maxCallBytes = 64 << 20
	// maxClosedCalls bounds the finished calls that are remembered.
	maxClosedCalls = 1 << 14
	// maxStreamed bounds the output that is gathered for one command.
	maxStreamed = 64 << 10
)

var toolGroups = map[string]driver.ToolGroup{
	"execute": driver.GroupShell, "fetch": driver.GroupWeb, "read": driver.GroupRead, "search": driver.GroupRead,
	"edit": driver.GroupEdit, "delete": driver.GroupEdit, "move": driver.GroupEdit,
}

// A toolCall is the sum of the updates of one call.
type toolCall struct {
	protocol.ToolCall
	streamed  strings.Builder
	size      int // of its largest update
	announced bool
	denied    bool // it is recorded as a denial
}

// callUpdated applies an update of size bytes. A pending call is not announced
// yet, since agents begin with a placeholder for its title.
func (t *turn) callUpdated(update protocol.ToolUpdate, meta json.RawMessage, size int) {
	// A late word on a finished call is no new call, but an id may be used again.
	if update.Kind == protocol.UpdateToolProgress && t.calls[update.ID] == nil && t.closed[digest(update.ID)] {
		return
	}
	call := t.track(update.ToolCall, size)
	var terminal struct {
		Output struct{ Data string } `json:"terminal_output_delta"`
	}
	_ = json.Unmarshal(meta, &terminal) // Only codex-acp reports output like this.
	call.streamed.WriteString(prefix(terminal.Output.Data, maxStreamed-call.streamed.Len()))
	switch call.Status {
	case protocol.StatusCompleted, protocol.StatusFailed:
		t.closeCall(call)
	case protocol.StatusInProgress:
		t.announce(call)
	}
	t.emit(driver.Event{Type: driver.EventProgress})
}

func (t *turn) track(update protocol.ToolCall, size int) *toolCall {
	if len(t.calls) >= maxOpenCalls || t.callBytes > maxCallBytes {
		t.closeCalls()
	}
	call := t.calls[update.ID]
	if call == nil {
		call = &toolCall{ToolCall: update}
		t.calls[update.ID], t.pending = call, append(t.pending, call)
	}
	t.callBytes += max(size-call.size, 0)
	call.size = max(call.size, size)
	call.merge(update)
	return call
}

func (c *toolCall) merge(update protocol.ToolCall) {
	c.Title, c.Name = cmp.Or(update.Title, c.Title), cmp.Or(update.Name, c.Name)
	c.ToolKind, c.Status = cmp.Or(update.ToolKind, c.ToolKind), cmp.Or(update.Status, c.Status)
	if update.Content != nil {
		c.Content = update.Content
	}
	if update.Locations != nil {
		c.Locations = update.Locations
	}
	if update.RawInput != nil {
		c.RawInput = update.RawInput
	}
	if update.RawOutput != nil {
		c.RawOutput = update.RawOutput
	}
}

func (t *turn) announce(call *toolCall) {
	if !call.announced {
		call.announced = true
		t.emit(driver.Event{Type: driver.EventToolCall, ID: call.ID, Tool: call.describe()})
	}
}

func (t *turn) closeCall(call *toolCall) {
	t.announce(call)
	tool := call.describe()
	tool.Input, tool.Failed = nil, call.Status != protocol.StatusCompleted
	if tool.Failed {
		tool.Diffs = nil
		if call.Status == protocol.StatusFailed {
			t.confined.reportRefusal(t, call)
		}
	}
	t.emit(driver.Event{Type: driver.EventToolResult, ID: call.ID, Tool: tool, Text: call.output()})
	t.forget(call)
	if len(t.closed) >= maxClosedCalls {
		clear(t.closed)
	}
	t.closed[digest(call.ID)] = true
}

func (t *turn) forget(call *toolCall) {
	t.callBytes -= call.size
	delete(t.calls, call.ID)
	t.pending = slices.DeleteFunc(t.pending, func(other *toolCall) bool { return other == call })
}

// digest stands for an id, which may be of any length.
func digest(id string) [sha256.Size]byte { return sha256.Sum256([]byte(id)) }

// announcePending keeps calls before the text that followed them. Announced
// later, they would make an answer look like a remark on the way to a call.
func (t *turn) announcePending() {
	for _, call := range t.pending {
		t.announce(call)
	}
	t.pending = nil
}

// dropPending is for a turn that was completed with calls that never began.
func (t *turn) dropPending() {
	for _, call := range slices.Clone(t.pending) {
		if !call.announced {
			t.emit(driver.Event{Type: driver.EventNotice, Text: "The agent ended its turn with this call still pending: " + prefix(call.describe().Title, maxRemark)})
			t.forget(call)
		}
	}
}

// closeCalls ends, as failed, the calls that the agent has left open.
func (t *turn) closeCalls() {
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		t.closeCall(t.calls[id])
	}
}

func (t *turn) runsCommand() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.calls)), func(call *toolCall) bool {
		return call.Status == protocol.StatusInProgress && call.ToolKind != "think" && call.mcpName() == ""
	})
}

func (c *toolCall) describe() *driver.ToolCall {
	tool := &driver.ToolCall{Name: cmp.Or(c.Name, c.ToolKind), Kind: toolGroups[c.ToolKind], Title: c.Title, Input: c.RawInput, Paths: c.paths()}
	if name := c.mcpName(); name != "" {
		tool.Name, tool.Kind = name, ""
	}
	// A title may be a summary, and codex-acp calls some commands reads.
	var input struct{ Command string }
	if json.Unmarshal(c.RawInput, &input) == nil && input.Command != "" && (tool.Kind == driver.GroupShell || tool.Kind == driver.GroupRead) {
		tool.Kind, tool.Title = driver.GroupShell, input.Command
	}
	for _, content := range c.Content {
		if content.Type == protocol.ContentDiff && content.NewText != nil {
			tool.Diffs = append(tool.Diffs, driver.FileDiff{Path: content.Path, Hunks: hunksOf(content)})
		}
	}
	return tool
}

func (c *toolCall) paths() (paths []string) {
	for _, location := range c.Locations {
		paths = append(paths, location.Path)
	}
	for _, content := range c.Content {
		paths = append(paths, content.Path)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !filepath.IsAbs(path) })
}

func hunksOf(change protocol.ToolContent) string {
	before := cmp.Or(change.OldText, new(string))
	if _, hunks, ok := strings.Cut(string(diff.Diff("old", []byte(*before), "new", []byte(*change.NewText))), "\n@@"); ok {
		return "@@" + hunks
	}
	return ""
}

// mcpName returns "mcp__server__tool" for an MCP call of codex-acp, which gives
// it the kind of a command.
func (c *toolCall) mcpName() string {
	var input struct {
		Server, Tool string
		Command      any
	}
	if c.ToolKind != "execute" || json.Unmarshal(c.RawInput, &input) != nil || input.Command != nil || c.Title != input.Server+": "+input.Tool {
		return ""
	}
	return "mcp__" + input.Server + "__" + input.Tool
}

func (c *toolCall) output() string {
	var texts []string
	for _, content := range c.Content {
		if text, _ := textOf(content.Content); text != "" {
			texts = append(texts, text)
		}
	}
	var raw string
	if json.Unmarshal(c.RawOutput, &raw) != nil {
		raw = string(c.RawOutput)
	}
	return cmp.Or(strings.Join(texts, "\n"), c.streamed.String(), raw)
}
