package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// eventPage is how many events are read at once.
const eventPage = 1000

// record appends to a child's transcript, and returns the event's number.
func record(tx *store.Tx, child string, event driver.Event) int64 {
	event.Seq = 0
	if event.Time.IsZero() {
		event.Time = time.Now().UTC()
	}
	return tx.Append(child, string(event.Type), text.JSON(event))
}

// readEvents returns the next page of a transcript.
func readEvents(tx *store.Tx, child string, after int64) (events []driver.Event) {
	// One row may fill the page, so few are read at first.
	for batch := 4; ; batch *= 2 {
		rows := tx.Events(child, after, batch)
		for _, row := range rows {
			events = append(events, slices.DeleteFunc(decode(row).pieces(), func(event driver.Event) bool { return event.Seq <= after })...)
			if after = row.Seq; len(events) >= eventPage {
				return events[:eventPage]
			}
		}
		if len(rows) < batch {
			return events
		}
	}
}

// readEventsBefore returns the last events, up to limit, that precede before.
func readEventsBefore(tx *store.Tx, child string, before int64, limit int) (events []driver.Event) {
	// The pieces just before may have been joined in a later row.
	for _, row := range slices.Concat(tx.Events(child, before-1, 1), tx.EventsBefore(child, before, limit)) {
		for _, event := range slices.Backward(decode(row).pieces()) {
			if event.Seq < before && len(events) < limit {
				events = append(events, event)
			}
		}
		if len(events) == limit {
			break
		}
	}
	slices.Reverse(events)
	return events
}

// decode turns a damaged event into a notice, so that it hides no other.
func decode(stored *store.Event) (event joined) {
	if err := json.Unmarshal([]byte(stored.Body), &event); err != nil {
		event = joined{Event: driver.Event{Type: driver.EventNotice, Text: fmt.Sprintf("This event cannot be read: %v", err)}}
	}
	event.Seq = stored.Seq
	return event
}

// decodeEvent is for a row that holds no pieces.
func decodeEvent(stored *store.Event) driver.Event { return decode(stored).Event }

// latestResult returns the result of the child's last ended turn.
func latestResult(tx *store.Tx, child *store.Child) driver.Result {
	if stored := tx.Event(child.ResultSeq); stored != nil {
		if event := decodeEvent(stored); event.Result != nil {
			return *event.Result
		}
	}
	result := transcript.NewResult(childOf(child))
	result.Outcome = driver.Failed(driver.FailureCrash, "The stored result is damaged. Read the transcript, or run the task again.")
	return result
}

// eventsAfter yields the rest of a transcript.
func eventsAfter(tx *store.Tx, child string, after int64) iter.Seq[driver.Event] {
	return func(yield func(driver.Event) bool) {
		for page := readEvents(tx, child, after); len(page) > 0; page = readEvents(tx, child, page[len(page)-1].Seq) {
			for _, event := range page {
				if !yield(event) {
					return
				}
			}
		}
	}
}

// Events yields the child's transcript from after the given Seq, and with follow
// goes on until the child has settled.
func (v View) Events(ctx context.Context, id string, after int64, follow bool) iter.Seq2[driver.Event, error] {
	return func(yield func(driver.Event, error) bool) {
		err := v.follow(ctx, id, func(id string) (done bool, err error) {
			for page := make([]driver.Event, eventPage); len(page) == eventPage; {
				err := v.ledger.db.View(withRow(id, func(tx *store.Tx, child *store.Child) error {
					page, done = readEvents(tx, id, after), !follow || child.Phase == store.Settled
					return nil
				}))
				if err != nil {
					return false, err
				}
				for _, event := range page {
					after = event.Seq
					if !yield(event, nil) {
						return true, nil
					}
				}
			}
			return done, nil
		})
		if err != nil {
			yield(driver.Event{}, err)
		}
	}
}

// follow is await for one child and its transcript. look gets the whole id.
func (v View) follow(ctx context.Context, id string, look func(id string) (done bool, err error)) error {
	ids, err := v.exact(id)
	if err != nil {
		return err
	}
	return v.ledger.await(ctx, []string{ids[0], store.Transcript(ids[0])}, func() (bool, error) { return look(ids[0]) })
}

// EventsBefore returns the last events, up to limit, that precede the given Seq,
// or with zero the end of the transcript. They are in order.
func (v View) EventsBefore(id string, before int64, limit int) (events []driver.Event, err error) {
	err = v.read(id, func(tx *store.Tx, child *store.Child) error {
		events = readEventsBefore(tx, child.ID, cmp.Or(before, math.MaxInt64), max(limit, 0))
		return nil
	})
	return events, err
}

// A Span is the time of one activation.
type Span struct {
	Child string    `json:"child"`
	Start time.Time `json:"start"`
	// End is zero while the child is live.
	End time.Time `json:"end,omitzero"`
}

// Spans says when the child and its descendants were live.
func (v View) Spans(id string) (spans []Span, err error) {
	err = v.read(id, func(tx *store.Tx, top *store.Child) error {
		for _, child := range slices.DeleteFunc(treeOf(tx, top), func(c *store.Child) bool { return !c.Published }) {
			var span *Span
			for _, stored := range tx.BoundingEvents(child.ID) {
				if event := decodeEvent(stored); event.Type == driver.EventStart {
					spans = append(spans, Span{Child: child.ID, Start: event.Time})
					span = &spans[len(spans)-1]
				} else if span != nil {
					span.End = event.Time
				}
			}
		}
		return nil
	})
	return spans, err
}
