package seam

import (
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A tally folds the events of one turn into its result.
type tally struct {
	messageID string
	message   strings.Builder // the assistant message being streamed
	earlier   string          // the last one before it that was not blank
	// answered is set if the model has spoken since it was last spoken to or
	// called a tool. A remark on the way to a tool call is no answer.
	answered bool

	usage   Usage
	denials []Approval
}

// maxDenials bounds the denials in a result; the transcript has all of them.
const maxDenials = 100

func (t *tally) add(event Event) {
	switch event.Type {
	case EventText:
		if event.ID != t.messageID {
			t.endMessage()
			t.messageID = event.ID
		}
		t.message.WriteString(event.Text)
		t.answered = t.answered || !blank(event.Text)
	case EventMessage, EventToolCall:
		t.endMessage()
		t.answered = false
	case EventUsage:
		if event.Usage != nil {
			t.usage = t.usage.plus(*event.Usage)
		}
	case EventApproval:
		if event.Approval != nil && !event.Approval.Allowed && len(t.denials) < maxDenials {
			t.denials = append(t.denials, *event.Approval)
		}
	}
}

func (t *tally) endMessage() {
	t.earlier = t.output()
	t.message.Reset()
}

func (t *tally) output() string {
	if blank(t.message.String()) {
		return t.earlier
	}
	return t.message.String()
}

func (t *tally) result(child *store.Child, outcome Outcome, took time.Duration) Result {
	result := resultOf(child)
	result.Outcome, result.Output, result.Usage, result.DurationMs = outcome, t.output(), t.usage, took.Milliseconds()
	result.Denials = append(result.Denials, t.denials...)
	return result
}
