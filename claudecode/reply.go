package claudecode

import (
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A reply groups the model's text into messages. One message can span several
// responses, because Claude Code asks the model to go on after max_tokens.
type reply struct {
	emit func(driver.Event)

	id   string          // Of the message's events.
	text strings.Builder // Emitted under id.
	kept int             // How much of text came from earlier responses.

	response   string // The API's id for the latest response.
	streamed   bool
	stopReason string // Empty until the response is complete.
}

func (r *reply) onStream(m *sdkMessage) {
	switch event := m.Event; event.Type {
	case "message_start":
		r.begin(m.UUID, event.Message.ID, true)
	case "message_delta":
		r.stopReason = event.Delta.StopReason
	}
	r.add(m.Event.Delta.Text, m.Event.Delta.Thinking)
}

// onWhole takes a finished block. That is news only if Claude Code had to ask
// without streaming.
func (r *reply) onWhole(m *sdkMessage) {
	if m.Message.ID != r.response {
		r.begin(m.UUID, m.Message.ID, false)
	}
	if r.streamed {
		return
	}
	r.stopReason = m.Message.StopReason
	for _, block := range m.Message.Content {
		r.add(block.Text, block.Thinking)
	}
}

func (r *reply) begin(id, response string, streamed bool) {
	switch r.stopReason {
	case "max_tokens":
		r.kept = r.text.Len()
	case "":
		// The last response broke off. Events cannot be taken back, so its retry
		// starts a new message from what came before it.
		r.restart(id, r.text.String()[:r.kept])
	default:
		r.restart(id, "")
	}
	r.response, r.streamed, r.stopReason = response, streamed, ""
}

func (r *reply) restart(id, text string) {
	r.id, r.kept = id, len(text)
	r.text.Reset()
	r.add(text, "")
}

// end makes the next response a new message, however the last one stopped.
func (r *reply) end() { r.stopReason = "end_turn" }

func (r *reply) add(text, thought string) {
	switch {
	case text != "":
		r.text.WriteString(text)
		r.emit(driver.Event{Type: driver.EventText, ID: r.id, Text: text})
	case thought != "":
		r.emit(driver.Event{Type: driver.EventThought, ID: r.id, Text: thought})
	default:
		r.emit(driver.Event{Type: driver.EventProgress})
	}
}
