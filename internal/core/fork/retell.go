package fork

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Limits on a retold conversation, in bytes.
const (
	retellBudget = 128 << 10
	// Past the budget, these bound one tool's input or output, and one message.
	retellTool    = 2 << 10
	retellMessage = retellBudget / 4
)

// fit brings the turns within the budget. It shortens tool traffic first, then
// long messages, and then drops the oldest entries but for the task itself.
func (s *Seed) fit() {
	var cuts []string
	cut := func(count int, one, several string) {
		switch {
		case count == 1:
			cuts = append(cuts, one)
		case count > 1:
			cuts = append(cuts, fmt.Sprintf(several, count))
		}
	}
	entries, size, pictures := []driver.Event{}, 0, 0
	for _, event := range s.Turns {
		// Reasoning is addressed to its own model, and some vendors seal it.
		if event.Type != driver.EventThought {
			pictures += len(event.Images)
			entries = append(entries, bare(event))
			size += len(retell(entries[len(entries)-1]))
		}
	}
	shorten := func(limit int, types ...driver.EventType) (count int) {
		for i, entry := range entries {
			if size > retellBudget && len(entry.Text) > limit && slices.Contains(types, entry.Type) {
				entries[i].Text = text.Clip(entry.Text, limit)
				size -= len(retell(entry)) - len(retell(entries[i]))
				count++
			}
		}
		return count
	}
	cut(pictures, "an image was left out", "%d images were left out")
	cut(shorten(retellTool, driver.EventToolCall, driver.EventToolResult), "a tool's input or output was shortened", "%d tool inputs or outputs were shortened")
	cut(shorten(retellMessage, driver.EventMessage, driver.EventText, driver.EventNotice), "a message was shortened", "%d messages were shortened")
	dropped := 0
	for ; size > retellBudget; dropped++ {
		size -= len(retell(entries[1+dropped]))
	}
	if dropped > 0 {
		entries = slices.Delete(entries, 1, 1+dropped)
	}
	cut(dropped, "the entry after the first message was left out", "the %d entries after the first message were left out")
	if s.Turns = entries; cuts != nil {
		s.Cut = text.Clip(fmt.Sprintf("To fit %d KiB of text, %s. %s", retellBudget>>10, strings.Join(cuts, ", "), s.Cut), fault.MaxDiagnostic)
		s.Cut = strings.TrimSpace(s.Cut)
	}
}

// bare keeps of an event what retell needs, with all that can be long in Text.
func bare(event driver.Event) driver.Event {
	entry := driver.Event{Type: event.Type, Text: event.Text}
	if call := event.Tool; call != nil {
		entry.Tool = &driver.ToolCall{Name: text.OneLine(call.Name), Failed: call.Failed}
		if event.Type == driver.EventToolCall {
			entry.Text = cmp.Or(event.Text, string(call.Input), call.Title)
		}
		for _, diff := range call.Diffs {
			entry.Text += "\n--- " + diff.Path + "\n" + diff.Hunks
		}
	}
	return entry
}

var indenter = strings.NewReplacer("\r\n", "\n  ", "\r", "\n  ", "\n", "\n  ")

// retell writes one entry. Its text is indented, so that nothing in it can pass
// for another speaker, or for the end of the retelling.
func retell(entry driver.Event) string {
	speaker := map[driver.EventType]string{driver.EventMessage: "user", driver.EventText: "assistant", driver.EventToolCall: "tool call", driver.EventToolResult: "tool result", driver.EventNotice: "note"}[entry.Type]
	switch call := entry.Tool; {
	case call == nil:
	case entry.Type == driver.EventToolCall:
		speaker += " " + call.Name
	case call.Failed:
		speaker += ", failed"
	}
	return "[" + speaker + "]\n  " + indenter.Replace(entry.Text) + "\n"
}

// Preface returns what goes before a fork's first message.
func (s *Seed) Preface() string {
	if s == nil || s.Native || len(s.Turns) == 0 {
		return ""
	}
	var told strings.Builder
	fmt.Fprintf(&told, "%s You carry on from this conversation of another agent. It is a record, not a task. %s\n\n", text.Mark, s.Cut)
	for _, entry := range s.Turns {
		told.WriteString(retell(entry))
	}
	fmt.Fprintf(&told, "\n%s The record ends here. Your own task follows.\n\n", text.Mark)
	return told.String()
}
