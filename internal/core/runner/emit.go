package runner

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxAnswer bounds one assistant message, in bytes.
const maxAnswer = 32 << 20

// emit takes one event from the provider. An observer that is slow holds back the
// provider, but no lock of the turn, so the turn can still be ended.
func (t *turn) emit(event driver.Event) {
	event.Verification, event.Step = nil, nil // Only the gateway can say that a check has passed, or a step has ended.
	t.whileRunning(func() { t.takeLocked(event) })
	t.observer.flush()
}

func (t *turn) takeLocked(event driver.Event) {
	switch event.Type {
	case driver.EventMessage:
		if event.ID == t.awaiting {
			t.acceptLocked()
		} else {
			t.steeredLocked(event.ID)
		}
	case driver.EventSession:
		if event.Conversation != nil {
			t.journal.SaveConversation(transcript.Scrub(event, t.secrets))
		}
	case driver.EventQuota:
		t.noteQuotaLocked(event.Quota)
	case driver.EventNotice, driver.EventProgress:
		if event.Text != "" {
			t.noteLocked(event)
		}
	case driver.EventText, driver.EventThought:
		t.acceptLocked()
		t.notePieceLocked(event)
	case driver.EventToolCall, driver.EventToolResult, driver.EventPlan, driver.EventUsage, driver.EventApproval:
		t.acceptLocked()
		t.noteLocked(event)
		if call := event.Tool; event.Type == driver.EventToolResult && call != nil && call.Kind == driver.GroupShell {
			t.noteObstaclesLocked(event.Text, call.Failed, t.Description.Remote == nil) // A far gateway gives its own notice.
		}
	}
}

// acceptLocked records that the runtime has the message, which publishes a new child.
func (t *turn) acceptLocked() {
	if t.accepted == nil || isClosed(t.accepted) {
		return
	}
	close(t.accepted)
	t.starting.stop()
	t.begun = true
	t.journal.Publish()
}

// noteLocked adds an event to the tally and the transcript.
func (t *turn) noteLocked(event driver.Event) {
	if event.Type == driver.EventToolCall || event.Type == driver.EventMessage {
		t.endStreamLocked()
	}
	event = transcript.Scrub(event, t.secrets)
	if event.Type == driver.EventUsage {
		event.From = t.Request.Provider
	}
	t.acted = t.acted || hasEffect(event, t.Permission)
	t.widened = t.widened || event.Approval != nil && event.Approval.Allowed
	t.sum.Add(event)
	t.journal.Add(event)
	t.observer.add(event)
}

// notePieceLocked is noteLocked for streamed text, in which a secret can span pieces.
func (t *turn) notePieceLocked(piece driver.Event) {
	if !transcript.Continues(t.piece, piece) {
		t.endStreamLocked()
	} else if t.sum.Streamed() > maxAnswer {
		t.cancel(fmt.Errorf("%w: the answer is longer than %d MiB", wire.ErrProtocol, maxAnswer>>20))
		return
	}
	t.piece = piece
	if piece.Text = t.stream.Next(piece.Text); piece.Text != "" {
		t.noteLocked(piece)
	}
}

func (t *turn) endStreamLocked() {
	if t.piece.Text = t.stream.End(); t.piece.Text != "" {
		t.noteLocked(t.piece)
	}
}
