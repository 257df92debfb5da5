package seam

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

const (
	// eventPage is how many events are read at once.
	eventPage = 1000
	// maxToolText bounds what a transcript keeps of one tool's output.
	maxToolText = 64 << 10
)

// record appends to a child's transcript, and returns the event's number.
func record(tx *store.Tx, child string, event Event) int64 {
	event.Seq = 0
	if event.Time.IsZero() {
		event.Time = time.Now().UTC()
	}
	return tx.Append(child, string(event.Type), encode(event))
}

// readEvents returns the next page of a transcript.
func readEvents(tx *store.Tx, child string, after int64) []Event {
	var events []Event
	for _, stored := range tx.Events(child, after, eventPage) {
		events = append(events, decodeEvent(stored))
	}
	return events
}

// decodeEvent turns a damaged event into a notice, so that it hides no other.
func decodeEvent(stored *store.Event) (event Event) {
	if err := json.Unmarshal([]byte(stored.Body), &event); err != nil {
		event = Event{Type: EventNotice, Text: fmt.Sprintf("This event cannot be read: %v", err)}
	}
	event.Seq = stored.Seq
	return event
}

// latestResult returns the result of the child's last ended turn.
func latestResult(tx *store.Tx, child *store.Child) Result {
	if stored := tx.Event(child.ResultSeq); stored != nil {
		if event := decodeEvent(stored); event.Result != nil {
			return *event.Result
		}
	}
	result := resultOf(child)
	result.Outcome = Failed(FailureCrash, "The stored result is damaged. Read the transcript, or run the task again.")
	return result
}

// scrubbed returns a provider's event fit to store: valid, bounded and with no
// secret. It shares nothing that the provider could change later.
func scrubbed(event Event, secrets environ.Masker) Event {
	mask := secrets.Replace
	event.Time, event.Result, event.Images, event.Text = time.Now().UTC(), nil, nil, mask(event.Text)
	if event.Type == EventToolResult {
		event.Text = clip(event.Text, maxToolText)
	}
	if event.Tool != nil {
		tool := *event.Tool
		tool.Title, tool.Input = mask(tool.Title), maskJSON(tool.Input, secrets)
		tool.Paths, tool.Diffs = slices.Clone(tool.Paths), slices.Clone(tool.Diffs)
		for i, diff := range tool.Diffs {
			tool.Diffs[i].Hunks = mask(diff.Hunks)
		}
		event.Tool = &tool
	}
	if event.Approval != nil {
		approval := *event.Approval
		approval.Action, approval.Reason = clip(mask(approval.Action), maxDiagnostic), clip(mask(approval.Reason), maxDiagnostic)
		event.Approval = &approval
	}
	if event.Conversation != nil {
		conversation := *event.Conversation
		conversation.State = maskJSON(conversation.State, secrets)
		event.Conversation = &conversation
	}
	if event.Usage != nil {
		usage := Usage{}.plus(*event.Usage)
		if cost := usage.CostUSD; cost != nil && !(math.Abs(*cost) < math.MaxFloat32) {
			usage.CostUSD = nil
		}
		event.Usage = &usage
	}
	if event.Context != nil {
		event.Context = new(*event.Context)
	}
	event.Plan = slices.Clone(event.Plan)
	for i, step := range event.Plan {
		event.Plan[i].Text = mask(step.Text)
	}
	return event
}

// maskJSON returns nil for what is not JSON.
func maskJSON(value json.RawMessage, secrets environ.Masker) json.RawMessage {
	if masked := []byte(secrets.Replace(string(value))); json.Valid(masked) {
		return masked
	}
	return nil
}
