package acp

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// maxNotices bounds the notices that wait for the next turn.
	maxNotices = 16
	// maxRemark bounds a waiting notice, and an agent's complaint, in bytes.
	maxRemark = 8 << 10
)

// emptySubject is the bold heading that Gemini CLI puts before a thought that has none.
const emptySubject = "****\n"

func updateIn[Update any](params json.RawMessage) Update {
	return wire.Decode[protocol.Notification[Update]](params).Update
}

// notified takes each of the agent's notifications, in order.
func (s *session) notified(method string, params json.RawMessage) {
	if method != protocol.MethodUpdate {
		return
	}
	head := wire.Decode[protocol.Notification[protocol.Head]](params)
	if head.Update.Kind == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id != "" && head.SessionID != s.id {
		return
	}
	switch head.Update.Kind {
	case protocol.UpdateConfig:
		s.options = updateIn[protocol.ConfigUpdate](params).ConfigOptions
		s.guardMode()
	case protocol.UpdateMode:
		s.modeChanged(updateIn[protocol.ModeUpdate](params).ModeID)
		s.guardMode()
	case protocol.UpdateNotice:
		notice := updateIn[protocol.Notice](params)
		s.notice(strings.TrimSpace(notice.Title + "\n" + notice.Description))
	case protocol.UpdateUsage:
		s.used(updateIn[protocol.UsageUpdate](params))
	default:
		if s.turn != nil {
			s.guardAttempts(head.Update)
			s.turn.updated(head.Update, params)
		}
	}
}

func (s *session) notice(text string) {
	if s.turn != nil {
		s.turn.emit(driver.Event{Type: driver.EventNotice, Text: text})
	} else if len(s.notices) < maxNotices {
		s.notices = append(s.notices, prefix(text, maxRemark))
	}
}

// prefix returns at most limit bytes of text, and does not hold on to the rest.
func prefix(text string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}

// used turns the session's running cost into what it adds to the turn.
func (s *session) used(update protocol.UsageUpdate) {
	if s.turn == nil {
		return
	}
	s.turn.uncounted = false
	event := driver.Event{Type: driver.EventUsage, Context: &driver.ContextUse{Used: update.Used, Size: update.Size}}
	// An agent that does not know the price reports zero.
	if cost := update.Cost; cost != nil && cost.Currency == "USD" && cost.Amount > 0 {
		if cost.Amount < s.state.CostUSD { // The agent counts afresh after a resume.
			s.state.CostUSD = 0
		}
		event.Usage = &driver.Usage{CostUSD: new(cost.Amount - s.state.CostUSD)}
		s.state.CostUSD = cost.Amount
	}
	s.turn.emit(event)
}

func (t *turn) updated(head protocol.Head, params json.RawMessage) {
	switch head.Kind {
	case protocol.UpdateAgentMessage:
		t.said(head.Chunk, head.Meta)
	case protocol.UpdateAgentThought:
		t.emit(driver.Event{Type: driver.EventThought, ID: head.MessageID, Text: strings.TrimPrefix(head.Content.Text, emptySubject)})
	case protocol.UpdateToolCall, protocol.UpdateToolProgress:
		t.callUpdated(updateIn[protocol.ToolUpdate](params), head.Meta, len(params))
	case protocol.UpdatePlan:
		event := driver.Event{Type: driver.EventPlan}
		for _, entry := range updateIn[protocol.Plan](params).Entries {
			event.Plan = append(event.Plan, driver.PlanStep{Text: entry.Content, Status: entry.Status})
		}
		t.emit(event)
	case protocol.UpdateSessionInfo:
		t.statusUpdated(head.Meta)
	default:
		t.emit(driver.Event{Type: driver.EventProgress})
	}
}

func (t *turn) said(chunk protocol.Chunk, meta json.RawMessage) {
	// Gemini CLI starts its answer afresh when it has retried a request.
	var retry struct{ Reset bool }
	if meta != nil && json.Unmarshal(meta, &retry) == nil && retry.Reset {
		t.restart = rand.Text()
	}
	text, ok := textOf(chunk.Content)
	if !ok {
		t.emit(driver.Event{Type: driver.EventNotice, Text: fmt.Sprintf("The agent's answer has a part of type %.40q, which is left out since it is not text.", chunk.Content.Type)})
		return
	}
	if t.failing {
		t.complaint.WriteString(prefix(text, maxRemark-t.complaint.Len()))
		return
	}
	if strings.TrimSpace(text) != "" {
		t.denied, t.uncounted = false, true
		t.announcePending()
	}
	t.emit(driver.Event{Type: driver.EventText, ID: chunk.MessageID + t.restart, Text: text})
}

// textOf reports false for a block that has no form as text, such as an image.
func textOf(block protocol.ContentBlock) (text string, ok bool) {
	switch {
	case block.Type == protocol.BlockResourceLink:
		return block.URI, true
	case block.Resource != nil:
		return block.Resource.Text, block.Resource.Blob == nil
	}
	return block.Text, block.Type == protocol.BlockText || block.Type == ""
}

// statusUpdated watches for the only sign that codex-acp gives of a failed turn.
func (t *turn) statusUpdated(meta json.RawMessage) {
	var status struct {
		Codex struct{ ThreadStatus struct{ Type string } }
	}
	_ = json.Unmarshal(meta, &status) // Other agents have other extensions.
	switch status.Codex.ThreadStatus.Type {
	case "systemError":
		t.failing = true
	case "active":
		t.failing = false // That was an earlier turn's.
	}
	t.emit(driver.Event{Type: driver.EventProgress})
}
