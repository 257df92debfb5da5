package seam

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A history is a transcript boiled down to what a model would remember.
type history struct {
	// events are whole messages, tool calls and their results, with a notice
	// after each turn that did not complete.
	events []Event
	// checkpoint is set if the runtime has marked the end of the last turn.
	checkpoint *Conversation
}

// readHistory reads a child's own transcript, up to and including the event until.
func readHistory(tx *store.Tx, child string, until int64) (h history) {
	var mark string // the latest checkpoint, which says nothing of a later turn
	for page := readEvents(tx, child, 0); len(page) > 0 && page[0].Seq <= until; page = readEvents(tx, child, page[len(page)-1].Seq) {
		for _, event := range page {
			switch {
			case event.Seq > until:
			case event.Type == EventSession && event.Conversation != nil && event.Conversation.Checkpoint != mark:
				h.checkpoint, mark = event.Conversation, event.Conversation.Checkpoint
			case event.Type == EventMessage:
				h.checkpoint = nil
				h.events = append(h.events, withImages(tx, child, event))
			case event.Type == EventResult && event.Result != nil:
				h.events = append(h.events, endingOf(*event.Result)...)
			case slices.Contains([]EventType{EventText, EventThought, EventToolCall, EventToolResult}, event.Type):
				h.events = append(h.events, event)
			}
		}
	}
	if h.events = joinPieces(h.events); mark == "" {
		h.checkpoint = nil
	}
	return h
}

// withImages fills in the pictures of a message, which only the mailbox keeps.
func withImages(tx *store.Tx, child string, event Event) Event {
	if len(event.Images) > 0 {
		if envelope := tx.Message(child, event.ID); envelope != nil {
			event.Images = unseal(tx, envelope).Images
		}
	}
	return event
}

// endingOf returns what a turn's result adds to its events.
func endingOf(result Result) []Event {
	switch {
	case result.StopReason != Completed:
		return []Event{{Type: EventNotice, Text: fmt.Sprintf("This turn ended as %s. %s", result.StopReason, result.Diagnostic)}}
	case result.Structured != nil:
		return []Event{{Type: EventNotice, Text: "The structured answer was: " + string(result.Structured)}}
	}
	return nil
}

// remembered returns Spec.History for the resume of a child that runs in process.
func remembered(tx *store.Tx, child *store.Child) ([]Event, error) {
	inherited, err := seedOf(tx, child)
	own := readHistory(tx, child.ID, child.ResultSeq).events
	switch {
	case inherited == nil:
	case inherited.Native:
		own = append(inherited.Turns, own...)
	case len(own) > 0:
		own[0].Text = inherited.preface() + own[0].Text
	}
	return withoutNotices(own), err
}

func withoutNotices(events []Event) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e.Type == EventNotice })
}

// seedOf returns nil for a child that is no fork.
func seedOf(tx *store.Tx, child *store.Child) (inherited *seed, err error) {
	if body := tx.Seed(child.ID); body != "" {
		if err := json.Unmarshal([]byte(body), &inherited); err != nil {
			return nil, fmt.Errorf("the turns that child %s was forked with are damaged (%w); start a new child", child.ID, err)
		}
	}
	return inherited, nil
}

// orders is Spec.Orders. If the store fails, nothing counts as ordered.
func (a *activation) orders() (texts []string) {
	_ = a.service.db.View(func(tx *store.Tx) error {
		for _, envelope := range tx.Taken(a.child.ID, kindMessage) {
			texts = append(texts, unseal(tx, envelope).Text)
		}
		return nil
	})
	return texts
}
