package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxOutputLines bounds what is shown of one tool's output.
const maxOutputLines = 20

// A Transcript writes events in full, as they come. Everything but its own
// headings is indented, so that no agent can forge one.
type Transcript struct {
	W io.Writer

	streaming *seam.Event // the message whose pieces are being written
}

// Add writes one event.
func (t *Transcript) Add(event seam.Event) error {
	heading, body := describe(event)
	if heading == "" {
		return nil // What is not shown, such as usage, does not break up a message.
	}
	var text strings.Builder
	continues := t.streaming != nil && t.streaming.Type == event.Type && t.streaming.ID == event.ID
	if !continues && t.streaming != nil {
		text.WriteString("\n")
	}
	if !continues {
		fmt.Fprintf(&text, "%s %s\n", event.Time.Local().Format("15:04:05"), heading)
	}
	t.streaming = nil
	if event.Type == seam.EventText || event.Type == seam.EventThought {
		t.streaming = &event
		if !continues {
			text.WriteString("    ")
		}
		text.WriteString(indent(body))
	} else if body = strings.TrimRight(body, "\n"); body != "" {
		text.WriteString("    " + indent(body) + "\n")
	}
	_, err := io.WriteString(t.W, text.String())
	return err
}

// Close ends a message that is still being written.
func (t *Transcript) Close() (err error) {
	if t.streaming != nil {
		t.streaming = nil
		_, err = io.WriteString(t.W, "\n")
	}
	return err
}

func indent(text string) string { return strings.ReplaceAll(Safe(text), "\n", "\n    ") }

// describe returns an event's heading, which is safe, and its body, which is not.
func describe(event seam.Event) (heading, body string) {
	switch {
	case event.Type == seam.EventMessage:
		sender, _, _ := strings.Cut(event.From, ":")
		return "message from " + Line(sender), event.Text
	case event.Type == seam.EventText:
		return "agent", event.Text
	case event.Type == seam.EventThought:
		return "thinking", event.Text
	case event.Type == seam.EventToolCall && event.Tool != nil:
		return "→ " + Line(event.Tool.Name+" "+event.Tool.Title), ""
	case event.Type == seam.EventToolResult:
		return describeToolResult(event)
	case event.Step != nil:
		return describeStep(*event.Step)
	case event.Type == seam.EventPlan:
		for _, step := range event.Plan {
			body += fmt.Sprintf("[%s] %s\n", step.Status, step.Text)
		}
		return "plan", body
	case event.Type == seam.EventQuestion && event.Approval != nil:
		return fmt.Sprintf("request %s awaits approve or deny: %s", Line(event.ID), Line(event.Approval.Tool+" "+event.Approval.Action)), ""
	case event.Approval != nil:
		return Verdict(*event.Approval), ""
	case event.Verification != nil:
		return "· " + Line(event.Text), event.Verification.Output
	case event.Type == seam.EventNotice, event.Type == seam.EventProgress:
		return "· " + Line(event.Text), ""
	case event.Result != nil:
		return Summary(*event.Result), cmp.Or(event.Result.Diagnostic, string(event.Result.Structured), string(event.Result.Returned))
	case event.Type == seam.EventStart:
		return "started", ""
	case event.Type == seam.EventEnd:
		return "settled", ""
	}
	return "", ""
}

func describeToolResult(event seam.Event) (heading, body string) {
	heading, body = "← done", event.Text
	if lines := strings.SplitAfter(strings.TrimRight(body, "\n"), "\n"); len(lines) > maxOutputLines {
		body = strings.Join(lines[:maxOutputLines], "") + fmt.Sprintf("(%d more lines)", len(lines)-maxOutputLines)
	}
	if event.Tool == nil {
		return heading, body
	}
	if event.Tool.Failed {
		heading = "← failed"
	}
	for _, diff := range event.Tool.Diffs {
		body = strings.TrimLeft(strings.TrimRight(body, "\n")+"\n"+diff.Path+"\n"+diff.Hunks, "\n")
	}
	return heading, body
}
