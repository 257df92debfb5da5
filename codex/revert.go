package codex

import (
	"context"
)

// revertUnacknowledged removes the thread's last turn if Codex died in it before
// it had acknowledged the turn's message. The seam gives such a message again, and
// Codex may have saved it already. Until Codex lists a message it does not say which
// one it saved, so a turn with no item goes in any case: no model has seen it.
// A Codex that cannot revert keeps both copies.
func (s *session) revertUnacknowledged(ctx context.Context, messageID string) {
	var turns struct{ Data []struct{ ID, Status string } }
	err := s.conn.Call(ctx, "thread/turns/list", object{"threadId": s.conversation.ID, "limit": 2, "itemsView": "notLoaded"}, &turns)
	// A thread's first turn holds its instructions too, so that one stays.
	if err != nil || len(turns.Data) < 2 || turns.Data[0].Status != "interrupted" {
		return
	}
	last := turns.Data[0].ID
	var items struct {
		Data []struct{ Item struct{ ClientID string } }
	}
	if s.conn.Call(ctx, "thread/items/list", object{"threadId": s.conversation.ID, "turnId": last, "limit": 2}, &items) != nil {
		return
	}
	for _, entry := range items.Data {
		if entry.Item.ClientID != messageID {
			return
		}
	}
	_ = s.conn.Call(ctx, "thread/revert", object{"threadId": s.conversation.ID, "beforeTurnId": last}, nil)
}
