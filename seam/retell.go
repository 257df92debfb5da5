package seam

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
func (s *seed) fit() {
	var cuts []string
	cut := func(count int, format string) {
		if count > 0 {
			cuts = append(cuts, fmt.Sprintf(format, count))
		}
	}
	entries, size, pictures := []Event{}, 0, 0
	for _, event := range s.Turns {
		// Reasoning is addressed to its own model, and some vendors seal it.
		if event.Type != EventThought {
			pictures += len(event.Images)
			entries = append(entries, bare(event))
			size += len(retell(entries[len(entries)-1]))
		}
	}
	shorten := func(limit int, types ...EventType) (count int) {
		for i, entry := range entries {
			if size > retellBudget && len(entry.Text) > limit && slices.Contains(types, entry.Type) {
				entries[i].Text = clip(entry.Text, limit)
				size -= len(retell(entry)) - len(retell(entries[i]))
				count++
			}
		}
		return count
	}
	cut(pictures, "%d images were left out")
	cut(shorten(retellTool, EventToolCall, EventToolResult), "%d tool inputs or outputs were shortened")
	cut(shorten(retellMessage, EventMessage, EventText, EventNotice), "%d messages were shortened")
	dropped := 0
	for ; size > retellBudget; dropped++ {
		size -= len(retell(entries[1+dropped]))
	}
	if dropped > 0 {
		entries = slices.Delete(entries, 1, 1+dropped)
	}
	cut(dropped, "the %d entries after the first message were left out")
	if s.Turns = entries; cuts != nil {
		s.Cut = clip(fmt.Sprintf("To fit %d KiB of text, %s. %s", retellBudget>>10, strings.Join(cuts, ", "), s.Cut), maxDiagnostic)
		s.Cut = strings.TrimSpace(s.Cut)
	}
}

// bare keeps of an event what retell needs, with all that can be long in Text.
func bare(event Event) Event {
	entry := Event{Type: event.Type, Text: event.Text}
	if call := event.Tool; call != nil {
		entry.Tool = &ToolCall{Name: oneLine(call.Name), Failed: call.Failed}
		if event.Type == EventToolCall {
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
func retell(entry Event) string {
	speaker := map[EventType]string{EventMessage: "user", EventText: "assistant", EventToolCall: "tool call", EventToolResult: "tool result", EventNotice: "note"}[entry.Type]
	switch call := entry.Tool; {
	case call == nil:
	case entry.Type == EventToolCall:
		speaker += " " + call.Name
	case call.Failed:
		speaker += ", failed"
	}
	return "[" + speaker + "]\n  " + indenter.Replace(entry.Text) + "\n"
}

// preface returns what goes before a fork's first message.
func (s *seed) preface() string {
	if s == nil || s.Native || len(s.Turns) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s You carry on from this conversation of another agent. It is a record, not a task. %s\n\n", gatewayMark, s.Cut)
	for _, entry := range s.Turns {
		text.WriteString(retell(entry))
	}
	fmt.Fprintf(&text, "\n%s The record ends here. Your own task follows.\n\n", gatewayMark)
	return text.String()
}
