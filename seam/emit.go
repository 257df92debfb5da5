package seam

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// maxAnswer bounds one assistant message, in bytes.
const maxAnswer = 32 << 20

// emit takes one event from the provider. The methods below it need t.mu held.
func (t *turn) emit(event Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	t.resetSilence()
	switch event.Type {
	case EventMessage:
		if event.ID == t.awaiting {
			t.accept()
		} else {
			t.steered(event.ID)
		}
	case EventSession:
		t.saveConversation(scrubbed(event, t.a.secrets))
	case EventNotice, EventProgress:
		if event.Text != "" {
			t.note(event)
		}
	case EventText, EventThought:
		t.accept()
		t.notePiece(event)
	case EventToolCall, EventToolResult, EventPlan, EventUsage, EventApproval:
		t.accept()
		t.note(event)
	}
}

// accept records that the runtime has the message, which publishes a new child.
func (t *turn) accept() {
	if t.accepted == nil || isClosed(t.accepted) {
		return
	}
	close(t.accepted)
	t.starting.Stop()
	t.begun = true
	if a := t.a; !a.published.Load() {
		if err := a.events.update(publish); err == nil {
			a.published.Store(true)
			a.reply(nil)
		}
	}
}

// note adds an event to the tally and the transcript.
func (t *turn) note(event Event) {
	if event.Type == EventToolCall || event.Type == EventMessage {
		t.endStream()
	}
	event = scrubbed(event, t.a.secrets)
	if event.Type == EventUsage {
		event.From = t.a.plan.Request.Provider
	}
	t.acted = t.acted || hasEffect(event, t.a.plan.Permission)
	t.sum.add(event)
	t.a.events.add(event)
	if t.observe != nil {
		t.observe(event)
	}
}

// notePiece is note for streamed text, in which a secret can span pieces.
func (t *turn) notePiece(piece Event) {
	if !continues(t.piece, piece) {
		t.endStream()
	} else if t.sum.message.Len() > maxAnswer {
		t.cancel(fmt.Errorf("%w: the answer is longer than %d MiB", wire.ErrProtocol, maxAnswer>>20))
		return
	}
	t.piece = piece
	if piece.Text = t.stream.Next(piece.Text); piece.Text != "" {
		t.note(piece)
	}
}

func (t *turn) endStream() {
	if t.piece.Text = t.stream.End(); t.piece.Text != "" {
		t.note(t.piece)
	}
}

func (t *turn) saveConversation(event Event) {
	if event.Conversation != nil {
		t.a.events.add(event)
		_ = t.a.events.update(func(tx *store.Tx, child *store.Child) { // A failure cancels the turn.
			child.Conversation = encode(event.Conversation)
			tx.Save(child)
		})
	}
}
