package inprocess

import (
	"encoding/json"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A memo is an Event.Memo: what the history needs of an event, beside its words. On a
// notice it amends the history, and so a resume or a fork makes the same change.
type memo struct {
	// AsReasoning marks a thought that came as "reasoning", not as "reasoning_content".
	AsReasoning bool `json:"asReasoning,omitempty"`
	// Extra is the extra_content of a call, in which Gemini signs its thoughts.
	Extra json.RawMessage `json:"extra,omitempty"`

	// Retracted takes back a response that was cut short before it made a call.
	Retracted bool `json:"retracted,omitempty"`
	// Withdrawn is the id of a message to take out.
	Withdrawn string `json:"withdrawn,omitempty"`
	// NoPictures turns the pictures so far into notes.
	NoPictures bool        `json:"noPictures,omitempty"`
	Compaction *compaction `json:"compaction,omitempty"`
}

func memoOf(event driver.Event) (m memo) {
	_ = json.Unmarshal(event.Memo, &m) // Most events have none.
	return m
}

func (m memo) encoded() json.RawMessage {
	data, _ := json.Marshal(m) // Extra was read as JSON, and the rest always encodes.
	if string(data) == "{}" {
		return nil
	}
	return data
}

// notice returns the event that makes the change, and tells the user of it.
func (m memo) notice(text string) driver.Event {
	return driver.Event{Type: driver.EventNotice, Text: text, Memo: m.encoded()}
}

// amend writes to nothing that a copy of the history shares, so a change can be tried on one.
func (h *history) amend(m memo) {
	h.steps = slices.Clone(h.steps)
	if n := len(h.steps); m.Retracted && n > 0 && h.steps[n-1].fromModel && len(h.steps[n-1].calls) == 0 {
		h.steps = h.steps[:n-1]
	}
	if m.Withdrawn != "" {
		h.steps = slices.DeleteFunc(h.steps, func(s *step) bool { return s.id == m.Withdrawn })
	}
	if m.NoPictures {
		for i, s := range h.steps {
			h.steps[i] = new(*s)
			h.steps[i].unseen = true
		}
	}
	if m.Compaction != nil {
		h.compact(*m.Compaction)
	}
}
