package door

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const paragraph = "\n\n"

// A view turns the events of one chat into updates, live or from its history.
type view struct {
	mu sync.Mutex

	workspace string
	notices   bool // the client takes them
	// send is nil unless a request is open that updates belong to.
	send    func(update any)
	calls   []openCall
	last    protocol.Chunk // the latest update, if it was a chunk
	context *seam.ContextUse
	cost    *protocol.Cost
}

// An openCall was announced under an id of its own, since runtimes reuse theirs.
type openCall struct {
	id        string
	announced protocol.ToolCall
	reported  bool // it shows progress
}

// reset prepares for a chat's first event.
func (v *view) reset(workspace string, notices bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.workspace, v.notices, v.context, v.cost = workspace, notices, nil, nil
}

// begin sends updates to send until end, which leaves no call looking busy.
func (v *view) begin(send func(update any)) (end func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.send = send
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.endTurn()
		v.send = nil
	}
}

// replay shows a stored event. Unlike a live client, the reader has seen neither
// the person's messages nor how each turn ended.
func (v *view) replay(event seam.Event) {
	if event.Type != seam.EventProgress { // Each call's result has replaced it.
		v.show(event)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case event.Type == seam.EventMessage && event.From == "person":
		v.chunk(protocol.UpdateUserMessage, event.ID, event.Text)
		for _, image := range event.Images {
			v.update(protocol.Chunk{Kind: protocol.UpdateUserMessage, MessageID: event.ID, Content: protocol.Image(image.MediaType, image.Data)})
		}
	case event.Type == seam.EventResult && event.Result != nil:
		v.endTurn()
		if event.Result.StopReason == seam.Errored {
			v.notice("error", event.Result.Diagnostic)
		}
	}
}

func (v *view) show(event seam.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch event.Type {
	case seam.EventText:
		v.chunk(protocol.UpdateAgentMessage, event.ID, event.Text)
	case seam.EventThought:
		v.chunk(protocol.UpdateAgentThought, event.ID, event.Text)
	case seam.EventToolCall:
		status := protocol.StatusInProgress
		if v.find(event.ID) >= 0 {
			status = "" // Its approval came first, and may still be waiting.
		}
		v.tool(event.ID, status, describe(event.Tool, v.workspace))
	case seam.EventToolResult:
		v.toolResult(event)
	case seam.EventProgress:
		v.progress(event)
	case seam.EventPlan:
		v.update(planOf(event.Plan))
	case seam.EventUsage:
		v.usage(event)
	case seam.EventNotice:
		if event.Verification != nil {
			v.check(event.Text, *event.Verification)
		} else {
			v.notice("info", event.Text)
		}
	}
}

// asking shows the call that approval belongs to as waiting, and returns it with a
// function that shows the decision. It reports false if no turn is open.
func (v *view) asking(approval seam.Approval) (call protocol.ToolCall, decided func(allowed bool), ok bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.send == nil {
		return call, nil, false
	}
	id := cmp.Or(approval.CallID, rand.Text())
	call = protocol.ToolCall{Title: cmp.Or(approval.Action, approval.Tool), Name: approval.Tool, Content: particulars(approval)}
	if i := v.find(id); i >= 0 { // Clients decide by these, and do not all remember them.
		known := v.calls[i].announced
		call.ToolKind, call.Locations, call.RawInput = known.ToolKind, known.Locations, known.RawInput
	}
	return v.tool(id, protocol.StatusPending, call), func(allowed bool) {
		v.mu.Lock()
		defer v.mu.Unlock()
		switch {
		case v.find(id) < 0: // It has ended meanwhile.
		case approval.CallID == "": // No result will follow.
			v.tool(id, ended(!allowed), protocol.ToolCall{})
		case allowed:
			v.tool(id, protocol.StatusInProgress, protocol.ToolCall{})
		}
	}, true
}

// The methods below need v.mu held.

func (v *view) update(update any) {
	v.last, _ = update.(protocol.Chunk)
	if v.send != nil {
		v.send(update)
	}
}

func (v *view) chunk(kind, id, text string) {
	if text == "" {
		return
	}
	// Clients that ignore message ids would run two messages into one line.
	if last := v.last; last.Kind == kind && last.MessageID != id {
		last.Content = protocol.Text(paragraph)
		v.update(last)
	}
	v.update(protocol.Chunk{Kind: kind, MessageID: id, Content: protocol.Text(text)})
}

// notice falls back on a thought, which a client shows but keeps out of the answer.
func (v *view) notice(severity, text string) {
	title, description, _ := strings.Cut(strings.TrimSpace(text), "\n")
	switch {
	case title == "":
	case v.notices:
		v.update(protocol.Notice{Kind: protocol.UpdateNotice, Severity: severity, Title: title, Description: description})
	default:
		v.chunk(protocol.UpdateAgentThought, rand.Text(), text)
	}
}

func (v *view) find(id string) int {
	return slices.IndexFunc(v.calls, func(c openCall) bool { return c.id == id })
}

// tool announces a call or changes it, and returns it as sent.
func (v *view) tool(id, status string, call protocol.ToolCall) protocol.ToolCall {
	kind, i := protocol.UpdateToolProgress, v.find(id)
	if i < 0 {
		kind, i, call = protocol.UpdateToolCall, len(v.calls), announced(call)
		v.calls = append(v.calls, openCall{id: id, announced: call})
	}
	call.ID, call.Status = v.calls[i].announced.ID, status
	if status == protocol.StatusCompleted || status == protocol.StatusFailed {
		v.calls = slices.Delete(v.calls, i, i+1)
	}
	v.update(protocol.ToolUpdate{Kind: kind, ToolCall: call})
	return call
}

// progress that names no call is shown only where there can be no doubt.
func (v *view) progress(event seam.Event) {
	if event.ID == "" && len(v.calls) == 1 {
		event.ID = v.calls[0].id
	}
	if i := v.find(event.ID); i >= 0 && event.Text != "" {
		v.calls[i].reported = true
		v.tool(event.ID, "", protocol.ToolCall{Content: verbatim(event.Text)})
	}
}

func (v *view) toolResult(event seam.Event) {
	call := describe(event.Tool, v.workspace)
	call.Content = append(call.Content, verbatim(event.Text)...)
	if i := v.find(event.ID); i >= 0 && v.calls[i].reported && call.Content == nil {
		call.Content = verbatim("Ended.") // Or the last progress would stay.
	}
	v.tool(event.ID, ended(event.Tool != nil && event.Tool.Failed), call)
}

// check shows the beginning or the end of a check as that of a call.
func (v *view) check(says string, check seam.Verification) {
	const id = "dsh-gateway check"
	if v.find(id) < 0 {
		v.tool(id, protocol.StatusInProgress, protocol.ToolCall{Title: says, ToolKind: toolKinds[seam.GroupShell]})
	} else {
		v.tool(id, ended(!check.Passed), protocol.ToolCall{Content: slices.Concat(verbatim(check.Output), verbatim(says))})
	}
}

func ended(failed bool) string {
	if failed {
		return protocol.StatusFailed
	}
	return protocol.StatusCompleted
}

func (v *view) endTurn() {
	for len(v.calls) > 0 {
		v.tool(v.calls[0].id, protocol.StatusFailed, protocol.ToolCall{})
	}
	v.last = protocol.Chunk{}
}

// usage waits for the size of the context, without which the protocol has no
// place for a cost.
func (v *view) usage(event seam.Event) {
	if event.Usage != nil && event.Usage.CostUSD != nil {
		before := cmp.Or(v.cost, &protocol.Cost{})
		v.cost = &protocol.Cost{Amount: before.Amount + *event.Usage.CostUSD, Currency: "USD"}
	}
	if v.context = cmp.Or(event.Context, v.context); v.context != nil {
		v.update(protocol.UsageUpdate{Kind: protocol.UpdateUsage, Used: v.context.Used, Size: v.context.Size, Cost: v.cost})
	}
}

func planOf(steps []seam.PlanStep) protocol.Plan {
	plan := protocol.Plan{Kind: protocol.UpdatePlan, Entries: []protocol.PlanEntry{}}
	for _, step := range steps {
		if step.Status != protocol.StatusInProgress && step.Status != protocol.StatusCompleted {
			step.Status = protocol.StatusPending
		}
		plan.Entries = append(plan.Entries, protocol.PlanEntry{Content: step.Text, Priority: "medium", Status: step.Status})
	}
	return plan
}
