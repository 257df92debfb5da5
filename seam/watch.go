package seam

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// An Update brings a list of children up to date.
type Update struct {
	// Whole says that Children replaces the list. Otherwise they are new, or may
	// have changed.
	Whole bool `json:"whole"`
	// Preview says that Children are only the trees that changed last, to be shown
	// while a long list is read. The next Update is Whole.
	Preview  bool    `json:"preview,omitempty"`
	Children []Child `json:"children"`
}

// Watch yields every child of every workspace, and then what changes, until ctx
// ends. Changes that come while the reader is busy are merged, and delay no
// child. Only a person may watch.
func (c *Caller) Watch(ctx context.Context) iter.Seq2[Update, error] {
	s := c.service
	return func(yield func(Update, error) bool) {
		if err := cmp.Or(c.mustBePerson("watch all children"), s.recoverAll()); err != nil {
			yield(Update{}, err)
			return
		}
		if preview, err := c.preview(); err != nil || preview.Preview {
			if !yield(preview, err) || err != nil {
				return
			}
		}
		var known map[string]bool
		var revision int64
		err := s.awaitOthers(ctx, []string{store.Anything}, func() (done bool, err error) {
			var update Update
			err = s.db.View(func(tx *store.Tx) error {
				if known != nil {
					update.Children = c.summarizeAll(tx, tx.Since(revision))
					addIDs(known, update.Children)
				}
				// What is deleted leaves no revision behind.
				update.Whole, revision = known == nil || len(known) != tx.CountPublished(), tx.Revision()
				return nil
			})
			if err == nil && update.Whole {
				known = map[string]bool{}
				update.Children, err = c.listInPieces()
				addIDs(known, update.Children)
			}
			return err == nil && (update.Whole || len(update.Children) > 0) && !yield(update, nil), err
		})
		if err != nil {
			yield(Update{}, err)
		}
	}
}

// listInPieces lets others use the store while a long list is read. What changes
// meanwhile wakes Watch again, which then mends the list.
func (c *Caller) listInPieces() (children []Child, err error) {
	const piece = 100
	children = []Child{}
	var cursor int64
	for rows := make([]*store.Child, piece); len(rows) == piece && err == nil; {
		err = c.service.db.View(func(tx *store.Tx) error {
			rows, cursor = tx.Page(cursor, piece)
			children = append(children, c.summarizeAll(tx, rows)...)
			return nil
		})
	}
	return children, err
}

func (c *Caller) preview() (update Update, err error) {
	const longList, writes = 1000, 100
	err = c.service.db.View(func(tx *store.Tx) error {
		if tx.CountPublished() < longList {
			return nil
		}
		var tops, rows []*store.Child
		for _, child := range tx.Since(tx.Revision() - writes) {
			if top := topOf(tx, child); !slices.Contains(idsOf(tops), top.ID) {
				tops = append(tops, top)
			}
		}
		slices.SortStableFunc(tops, func(a, b *store.Child) int { return cmp.Compare(a.CreatedMs, b.CreatedMs) })
		for _, top := range tops {
			rows = append(rows, treeOf(tx, top)...)
		}
		update = Update{Preview: true, Children: c.summarizeAll(tx, rows)}
		return nil
	})
	return update, err
}

func addIDs(ids map[string]bool, children []Child) {
	for _, child := range children {
		ids[child.ID] = true
	}
}

// Events yields the child's transcript from after the given Seq. With follow it
// goes on until the child has settled or ctx ends. However slowly it is read, it
// delays no child.
func (c *Caller) Events(ctx context.Context, id string, after int64, follow bool) iter.Seq2[Event, error] {
	s := c.service
	return func(yield func(Event, error) bool) {
		child, err := c.lookUp(id)
		if err != nil {
			yield(Event{}, err)
			return
		}
		err = s.awaitOthers(ctx, []string{child.ID, store.Transcript(child.ID)}, func() (done bool, err error) {
			if err := s.recover(these(child.ID)); err != nil {
				return false, err
			}
			for page := make([]Event, eventPage); len(page) == eventPage; {
				err := s.viewChild(child.ID, func(tx *store.Tx, child *store.Child) {
					page, done = readEvents(tx, child.ID, after), !follow || child.Phase == phaseSettled
				})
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
			yield(Event{}, err)
		}
	}
}

// EventsBefore returns the last events, up to limit, that precede the given Seq,
// or with zero the end of the transcript. They are in order.
func (c *Caller) EventsBefore(id string, before int64, limit int) (events []Event, err error) {
	err = c.view(id, func(tx *store.Tx, child *store.Child) error {
		for _, stored := range slices.Backward(tx.EventsBefore(child.ID, cmp.Or(before, math.MaxInt64), max(limit, 0))) {
			events = append(events, decodeEvent(stored))
		}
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
func (c *Caller) Spans(id string) (spans []Span, err error) {
	err = c.view(id, func(tx *store.Tx, top *store.Child) error {
		for _, child := range slices.DeleteFunc(treeOf(tx, top), func(c *store.Child) bool { return !c.Published }) {
			var span *Span
			for _, stored := range tx.BoundingEvents(child.ID) {
				if event := decodeEvent(stored); event.Type == EventStart {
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
