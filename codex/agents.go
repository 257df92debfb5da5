package codex

import (
	"context"
	"maps"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// agentGrace is how long Codex has to stop its sub-agents.
const agentGrace = 2 * time.Second

// fromAgent takes a notification about one of Codex's own sub-agents, each of
// which is a thread. Its tool calls are shown, since a person may be asked about
// them, and its words are for its parent alone. The caller holds mu.
func (s *session) fromAgent(method string, n *notification) {
	t := s.turn
	switch {
	case method == "turn/started":
		s.agents[n.ThreadID] = n.Turn.ID
		if t == nil { // It was spawned as the turn ended.
			go s.stopAgents(false)
		}
	case method == "turn/completed":
		s.agents[n.ThreadID] = ""
	case t == nil:
	case method == "item/started" && n.Item.toolCall() != nil:
		t.itemStarted(&n.Item)
	case method == "item/completed" && n.Item.toolCall() != nil:
		t.itemCompleted(&n.Item)
	default:
		t.emit(driver.Event{Type: driver.EventProgress})
	}
}

// stopAgents interrupts the sub-agents that still work, which nobody could watch
// or answer between turns. After a cancelled turn, it ends the idle ones' commands too.
func (s *session) stopAgents(cancelled bool) {
	s.mu.Lock()
	agents := maps.Clone(s.agents)
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), agentGrace)
	defer cancel()
	// A call fails if the sub-agent has just ended by itself.
	for thread, turn := range agents {
		if turn != "" {
			_ = s.conn.Call(ctx, "turn/interrupt", object{"threadId": thread, "turnId": turn}, nil)
		}
		if turn != "" || cancelled {
			_ = s.conn.Call(ctx, "thread/backgroundTerminals/clean", object{"threadId": thread}, nil)
		}
		if turn != "" && !cancelled {
			s.mu.Lock()
			if s.turn != nil {
				s.turn.notice("A sub-agent of Codex was still working when the turn ended, and was interrupted.")
			}
			s.mu.Unlock()
		}
	}
}
