package fork

import (
	"fmt"
	"iter"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Past is all that a child's model has seen in its ended turns.
type Past struct {
	Child task.Child
	// Inherited is nil unless the child is itself a fork.
	Inherited *Seed
	Own       History
}

// A History is a transcript boiled down to what a model would remember.
type History struct {
	// events are whole messages, tool calls and their results, with a notice
	// after each turn that did not complete.
	events []driver.Event
	// checkpoint is set if the runtime has marked the end of the last turn.
	checkpoint *driver.Conversation
}

// Recall boils a transcript down.
func Recall(events iter.Seq[driver.Event]) (h History) {
	var mark string // the latest checkpoint, which says nothing of a later turn
	for event := range events {
		switch {
		case event.Type == driver.EventSession && event.Conversation != nil && event.Conversation.Checkpoint != mark:
			h.checkpoint, mark = event.Conversation, event.Conversation.Checkpoint
		case event.Type == driver.EventMessage:
			h.checkpoint = nil
			h.events = append(h.events, event)
		case event.Type == driver.EventResult && event.Result != nil:
			h.events = append(h.events, endingOf(*event.Result)...)
		case event.Memo != nil, slices.Contains([]driver.EventType{driver.EventText, driver.EventThought, driver.EventToolCall, driver.EventToolResult}, event.Type):
			h.events = append(h.events, event)
		}
	}
	if h.events = transcript.Join(h.events); mark == "" {
		h.checkpoint = nil
	}
	return h
}

// endingOf returns what a turn's result adds to its events.
func endingOf(result driver.Result) []driver.Event {
	switch {
	case result.StopReason != driver.Completed:
		return []driver.Event{{Type: driver.EventNotice, Text: fmt.Sprintf("This turn ended as %s. %s", result.StopReason, result.Diagnostic)}}
	case result.Structured != nil:
		return []driver.Event{{Type: driver.EventNotice, Text: "The structured answer was: " + string(result.Structured)}}
	}
	return nil
}

// Remembered returns Spec.History for the resume of a child that runs in process.
func (p Past) Remembered() []driver.Event {
	own := slices.Clone(p.Own.events)
	switch {
	case p.Inherited == nil:
	case p.Inherited.Native:
		own = slices.Concat(p.Inherited.Turns, own)
	case len(own) > 0:
		own[0].Text = p.Inherited.Preface() + own[0].Text
	}
	return withoutNotices(own)
}

// withoutNotices keeps only those by which a provider has amended its conversation.
func withoutNotices(events []driver.Event) []driver.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e driver.Event) bool { return e.Type == driver.EventNotice && e.Memo == nil })
}
