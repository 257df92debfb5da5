package transcript

import (
	"encoding/json"
	"io"
	"math"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/excerpt"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxToolText bounds what a transcript keeps of one tool's output.
const maxToolText = 64 << 10

// Scrub returns a provider's event fit to store: valid, bounded and with no
// secret. It shares nothing that the provider could change later.
func Scrub(event driver.Event, secrets environ.Masker) driver.Event {
	mask := secrets.Replace
	event.Time, event.Result, event.Images, event.Text = time.Now().UTC(), nil, nil, mask(event.Text)
	if event.Type == driver.EventToolResult && len(event.Text) > maxToolText {
		kept := excerpt.Writer{Limit: maxToolText}
		_, _ = io.WriteString(&kept, event.Text) // It cannot fail.
		event.Text = kept.String()
	}
	if event.Memo != nil {
		event.Memo = maskJSON(event.Memo, secrets)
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
		approval.Scope = ""
		for _, words := range []*string{&approval.Action, &approval.Reason, &approval.Directory, &approval.Diff} {
			*words = text.Clip(mask(*words), fault.MaxDiagnostic)
		}
		event.Approval = &approval
	}
	if event.Conversation != nil {
		conversation := *event.Conversation
		conversation.State = maskJSON(conversation.State, secrets)
		event.Conversation = &conversation
	}
	if event.Usage != nil {
		usage := Sum(driver.Usage{}, *event.Usage)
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
