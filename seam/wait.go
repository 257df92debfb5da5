package seam

import (
	"context"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// WaitOptions say when a wait ends.
type WaitOptions struct {
	// Any ends the wait when one child has settled, instead of all.
	Any bool
	// Timeout, unless zero, ends the wait without an error. It stops nothing.
	Timeout time.Duration
	// AllMail takes the mail from all of the caller's children, instead of only
	// from those waited for.
	AllMail bool

	resultsOnly bool // no message ends the wait, and reports stay
}

// Waited is how things stood when a wait ended.
type Waited struct {
	// Results are the latest results of the children that have settled.
	Results []Result
	// Running are the ids of the others.
	Running []string
	// Mail is what was waiting for the caller. It is returned once. A notice is
	// left out if Results says the same.
	Mail []Mail
}

// Wait returns when the children have settled, or sooner if a message comes for
// the caller. A result can be waited for any number of times. If ctx ends, no
// mail is taken.
func (c *Caller) Wait(ctx context.Context, ids []string, options WaitOptions) (waited Waited, err error) {
	s := c.service
	var exact []string
	for _, id := range ids {
		child, err := c.lookUp(id)
		if err != nil {
			return Waited{}, err
		}
		if !slices.Contains(exact, child.ID) {
			exact = append(exact, child.ID)
		}
	}
	w := wait{Caller: c, WaitOptions: options, ids: exact}
	limit := ctx
	if options.Timeout != 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, options.Timeout)
		defer cancel()
	}
	topics := exact
	if !options.resultsOnly {
		topics = append([]string{c.id}, exact...)
	}
	err = s.awaitOthers(limit, topics, func() (over bool, err error) {
		if err := s.recover(these(exact...)); err != nil {
			return false, err
		}
		if err := s.db.View(func(tx *store.Tx) error { over = w.over(tx); return nil }); err != nil || !over {
			return false, err
		}
		// Another waiter may have taken the report, or a send woken the child.
		err = s.db.Update(func(tx *store.Tx) (err error) {
			if over = w.over(tx); over {
				waited, err = w.collect(tx)
			}
			return err
		})
		return over, err
	})
	if err != nil && limit.Err() != nil && ctx.Err() == nil {
		err = s.db.Update(func(tx *store.Tx) (err error) { waited, err = w.collect(tx); return err })
	}
	if err != nil {
		return Waited{}, err
	}
	return waited, nil
}

type wait struct {
	*Caller
	WaitOptions
	ids []string
}

func (w wait) over(tx *store.Tx) bool {
	live := 0
	for _, child := range these(w.ids...)(tx) {
		if child.Phase != phaseSettled {
			live++
		}
	}
	// An offered message joins the caller's turn at its next step, which this
	// wait is holding up if it is one of the turn's own tool calls.
	isToolCall := w.service.inside == nil && !w.resultsOnly
	urgent := func(m *store.Message) bool {
		return m.State == store.Offered && isToolCall || m.Kind == kindReport && w.takes(m)
	}
	return live == 0 || w.Any && live < len(w.ids) || slices.ContainsFunc(tx.PendingSteers(w.id), urgent)
}

func (w wait) takes(m *store.Message) bool {
	wanted := m.Kind == kindNotice || m.Kind == kindReport && !w.resultsOnly
	return wanted && m.State != store.Offered && (w.AllMail || slices.Contains(w.ids, m.Sender))
}

func (w wait) pending(tx *store.Tx) []*store.Message {
	if w.AllMail {
		return tx.Pending(w.id)
	}
	return tx.PendingFrom(w.id, w.ids)
}

func (w wait) collect(tx *store.Tx) (waited Waited, err error) {
	settled := map[string]bool{}
	for _, id := range w.ids {
		child, err := find(tx, id)
		if err != nil {
			return Waited{}, err
		}
		if settled[id] = child.Phase == phaseSettled; settled[id] {
			waited.Results = append(waited.Results, latestResult(tx, child))
		} else {
			waited.Running = append(waited.Running, id)
		}
	}
	// Newest first: only a child's last notice says the same as its result.
	for _, m := range slices.Backward(w.pending(tx)) {
		if !w.takes(m) {
			continue
		}
		tx.Mark(m, store.Taken)
		if m.Kind == kindNotice && settled[m.Sender] {
			settled[m.Sender] = false
			continue
		}
		waited.Mail = append(waited.Mail, mailOf(tx, m))
	}
	slices.Reverse(waited.Mail)
	return waited, nil
}
