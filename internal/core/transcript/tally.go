package transcript

import (
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Tally folds the events of one turn into its result.
type Tally struct {
	messageID string
	message   strings.Builder // the assistant message being streamed
	earlier   string          // the last one before it that was not blank
	// answered is set if the model has spoken since it was last spoken to or
	// called a tool. A remark on the way to a tool call is no answer.
	answered bool

	usage   driver.Usage
	denials []driver.Approval
}

// maxDenials bounds the denials in a result; the transcript has all of them.
const maxDenials = 100

// Add takes the turn's next event.
func (t *Tally) Add(event driver.Event) {
	switch event.Type {
	case driver.EventText:
		if event.ID != t.messageID {
			t.endMessage()
			t.messageID = event.ID
		}
		t.message.WriteString(event.Text)
		t.answered = t.answered || !text.Blank(event.Text)
	case driver.EventMessage, driver.EventToolCall:
		t.endMessage()
		t.answered = false
	case driver.EventUsage:
		if event.Usage != nil {
			t.usage = Sum(t.usage, *event.Usage)
		}
	case driver.EventApproval:
		if event.Approval != nil && !event.Approval.Allowed && len(t.denials) < maxDenials {
			t.denials = append(t.denials, *event.Approval)
		}
	}
}

func (t *Tally) endMessage() {
	t.earlier = t.Output()
	t.message.Reset()
}

// Output returns the last assistant message that was not blank.
func (t *Tally) Output() string {
	if text.Blank(t.message.String()) {
		return t.earlier
	}
	return t.message.String()
}

// Answered reports whether Output is an answer, and not a remark on the way to one.
func (t *Tally) Answered() bool { return t.answered }

// Streamed returns the size of the message that is being streamed.
func (t *Tally) Streamed() int { return t.message.Len() }

// Complete returns a result from [NewResult] with all that the turn has produced.
func (t *Tally) Complete(result driver.Result, outcome driver.Outcome, took time.Duration) driver.Result {
	result.Outcome, result.Output, result.Usage, result.DurationMs = outcome, t.Output(), t.usage, took.Milliseconds()
	result.Denials = append(result.Denials, t.denials...)
	return result
}

// NewResult returns a result of a child that has yet to be given its outcome.
func NewResult(child task.Child) driver.Result {
	result := driver.Result{ID: child.ID, Provider: child.Provider, Label: child.Label, Depth: child.Depth, Workspace: child.Workspace, Denials: []driver.Approval{}}
	// A child with a damaged record still gets its result.
	if d := child.Descriptor; child.Unreadable == nil {
		if result.Permission = d.Permission; d.Worktree != nil {
			result.Worktree = new(*d.Worktree)
		}
		if !d.Capabilities.DepthLimit && d.Request.Mode != task.Workflow || d.Request.Mode == task.ChatMode {
			result.DepthLimit = string(driver.ProviderManaged)
		}
	}
	return result
}
