package codex

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A notification has the fields of every notification that is translated.
type notification struct {
	ThreadID, TurnID, ItemID string
	Turn                     struct {
		ID, Status string
		Error      turnError
	}
	Item  item
	Delta string
	Plan  []struct{ Step, Status string }

	TokenUsage tokenUsage
	RateLimits rateLimits

	Error                     turnError
	WillRetry                 bool
	Message, Summary, Details string
	FromModel, ToModel        string
	Name, Status              string
}

type tokens struct{ InputTokens, CachedInputTokens, OutputTokens int64 }

type tokenUsage struct {
	Total, Last        tokens
	ModelContextWindow int64
}

// context is how full the last response left the window, if its size is known.
func (u tokenUsage) context() *driver.ContextUse {
	if u.ModelContextWindow == 0 {
		return nil
	}
	return &driver.ContextUse{Used: u.Last.InputTokens + u.Last.OutputTokens, Size: u.ModelContextWindow}
}

func (s *session) notified(method string, params json.RawMessage) {
	// A field of another type belongs to a notification that is only a sign of life.
	n := wire.Decode[notification](params)

	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.turn
	if t != nil && method == "turn/started" && t.id == "" && n.ThreadID == s.conversation.ID {
		t.id = n.Turn.ID
		t.started.set()
	}
	if method == "item/completed" {
		s.commandEnded(n.Item.ID)
	}
	// A command that outlives its turn still reports under that turn's id.
	current := t != nil && t.id != "" && cmp.Or(n.TurnID, n.Turn.ID) == t.id
	agent := s.conversation.ID != "" && n.ThreadID != "" && n.ThreadID != s.conversation.ID

	switch method {
	case "configWarning":
		s.configWarnings = append(s.configWarnings, n.Summary, n.Details)
		switch {
		case strings.Contains(n.Summary, "bubblewrap"): // Whether the sandbox works is found out by trying it.
		case strings.HasPrefix(n.Summary, "Project-local config"):
			s.notice("Of the repository's .codex, only the restrictions and skills apply, as you have not trusted it in Codex.")
		default:
			s.notice(n.Summary)
		}
	case "warning":
		s.notice(n.Message)
	case "account/rateLimits/updated":
		s.noteLimits(n.RateLimits)
	case "thread/tokenUsage/updated":
		switch spent := s.count(n.ThreadID, n.TokenUsage); {
		case spent == nil || t == nil:
		case agent:
			t.emit(driver.Event{Type: driver.EventUsage, Usage: spent})
		case current:
			t.emit(driver.Event{Type: driver.EventUsage, Usage: spent, Context: n.TokenUsage.context()})
		}
	case "mcpServer/startupStatus/updated":
		if n.Status == "failed" {
			s.notice("The MCP server " + strconv.Quote(n.Name) + " failed to start, so its tools are missing.")
		}
	default:
		switch {
		case agent:
			s.fromAgent(method, &n)
		case current && isRawItem(method):
			t.rawItem(params)
		case current:
			t.translate(method, &n)
		case t != nil:
			t.emit(driver.Event{Type: driver.EventProgress})
		}
	}
}

func (t *turn) translate(method string, n *notification) {
	switch method {
	case "item/started":
		t.accept()
		t.itemStarted(&n.Item)
	case "item/completed":
		t.accept()
		t.itemCompleted(&n.Item)
	case "item/agentMessage/delta":
		t.write(driver.EventText, n.ItemID, n.Delta)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		t.write(driver.EventThought, n.ItemID, n.Delta)
	case "item/reasoning/summaryPartAdded":
		if t.streams[n.ItemID] != nil {
			t.write(driver.EventThought, n.ItemID, paragraph)
		}
	case "turn/plan/updated":
		plan := make([]driver.PlanStep, len(n.Plan))
		for i, step := range n.Plan {
			plan[i] = driver.PlanStep{Text: step.Step, Status: strings.Replace(step.Status, "inProgress", "in_progress", 1)}
		}
		t.emit(driver.Event{Type: driver.EventPlan, Plan: plan})
	case "model/rerouted":
		t.notice("Codex moved this turn from " + n.FromModel + " to " + n.ToModel + ".")
	case "error":
		t.accept()
		if n.WillRetry {
			t.notice(strings.TrimSpace(n.Error.text() + " " + n.Error.AdditionalDetails))
			return
		}
		t.status, t.err = "failed", n.Error
		t.failing.set()
	case "turn/completed":
		if t.status = n.Turn.Status; t.status != "interrupted" {
			t.accept()
		}
		if n.Turn.Error.Message != "" {
			t.err = n.Turn.Error
		}
		t.ended.set()
	default:
		t.emit(driver.Event{Type: driver.EventProgress})
	}
}

func (t *turn) notice(text string) { t.emit(driver.Event{Type: driver.EventNotice, Text: text}) }

// count turns a thread's running total into what was spent since the last
// report, or nil. Codex repeats reports, and resets the total on an overflow.
func (s *session) count(thread string, usage tokenUsage) *driver.Usage {
	total, spent := usage.Total, usage.Last // The first total of a resumed thread includes its past.
	if before, known := s.tokens[thread]; known {
		spent = tokens{
			total.InputTokens - before.InputTokens,
			total.CachedInputTokens - before.CachedInputTokens,
			total.OutputTokens - before.OutputTokens,
		}
	}
	s.tokens[thread] = total
	if spent == (tokens{}) || min(spent.InputTokens, spent.CachedInputTokens, spent.OutputTokens) < 0 {
		return nil
	}
	return &driver.Usage{InputTokens: &spent.InputTokens, CachedInputTokens: &spent.CachedInputTokens, OutputTokens: &spent.OutputTokens}
}
