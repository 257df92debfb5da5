package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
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
}

// Waited is how things stood when a wait ended.
type Waited struct {
	// Results are the latest results of the children that have settled.
	Results []driver.Result
	// Running are the ids of the others.
	Running []string
	// Mail is what was waiting for the caller. It is returned once. A notice is
	// left out if Results says the same.
	Mail []Mail
}

// Wait returns when the children have settled, or sooner if a message comes for the
// caller. inTurn says that the wait holds up the caller's own turn, as a tool call does.
func (v View) Wait(ctx context.Context, ids []string, options WaitOptions, inTurn bool) (Waited, error) {
	return wait{View: v, WaitOptions: options, inTurn: inTurn}.run(ctx, ids)
}

// Result returns the child's result once it has settled. No message ends that wait,
// and reports stay where they are.
func (v View) Result(ctx context.Context, id string) (driver.Result, error) {
	waited, err := wait{View: v, resultsOnly: true}.run(ctx, []string{id})
	if err != nil {
		return driver.Result{}, err
	}
	return waited.Results[0], nil
}

type wait struct {
	View
	WaitOptions
	inTurn, resultsOnly bool
	ids                 []string
}

func (w wait) run(ctx context.Context, ids []string) (waited Waited, err error) {
	if w.ids, err = w.exact(ids...); err != nil {
		return Waited{}, err
	}
	limit := ctx
	if w.Timeout != 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	topics := w.ids
	if !w.resultsOnly {
		topics = append([]string{w.caller.ID}, w.ids...)
	}
	err = w.ledger.await(limit, topics, func() (over bool, err error) {
		waited, over, err = w.finish(limit, w.over)
		return over, err
	})
	if err != nil && limit.Err() != nil && ctx.Err() == nil {
		waited, _, err = w.finish(limit, func(*store.Tx) bool { return true })
	}
	if err != nil {
		return Waited{}, err
	}
	return waited, nil
}

// finish says how things stand, if the wait is over. Only taking mail needs a write.
// If the store cannot be written, the results are still returned and the mail stays.
func (w wait) finish(ctx context.Context, isOver func(*store.Tx) bool) (waited Waited, over bool, err error) {
	hasMail := false
	err = w.ledger.db.View(func(tx *store.Tx) (err error) {
		if over = isOver(tx); over {
			waited, err = w.standing(tx)
			hasMail = slices.ContainsFunc(w.pending(tx), w.takes)
		}
		return err
	})
	if err != nil || !hasMail {
		return waited, over, err
	}
	// A child waits longer, since a notice that stays would cost it a turn.
	if w.caller.Role != policy.Child {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readerPatience)
		defer cancel()
	}
	withoutMail := waited
	err = w.ledger.db.Update(ctx, func(tx *store.Tx) (err error) {
		// Another waiter may have taken the report, or a send woken the child.
		if over = isOver(tx); over {
			waited, err = w.standing(tx)
			waited.Mail = w.take(tx, waited.Results)
		}
		return err
	})
	if errors.Is(err, store.ErrBusy) && ctx.Err() == nil {
		return w.finish(ctx, isOver)
	}
	if errors.Is(err, store.ErrBusy) || errors.Is(err, store.ErrFull) {
		return withoutMail, true, nil
	}
	return waited, over, err
}

func (w wait) over(tx *store.Tx) bool {
	live := 0
	for _, id := range w.ids {
		if child := tx.Child(id); child != nil && child.Phase != store.Settled {
			live++
		}
	}
	// An offered message joins the caller's turn at its next step, which this wait may be holding up.
	urgent := func(m *store.Message) bool {
		return m.State == store.Offered && w.inTurn || m.Kind == kindReport && w.takes(m)
	}
	return live == 0 || w.Any && live < len(w.ids) || slices.ContainsFunc(tx.PendingSteers(w.caller.ID), urgent)
}

func (w wait) takes(m *store.Message) bool {
	wanted := m.Kind == kindNotice || m.Kind == kindReport && !w.resultsOnly
	return wanted && w.hears(m.Listener) && m.State != store.Offered && (w.AllMail || slices.Contains(w.ids, m.Sender))
}

func (w wait) pending(tx *store.Tx) []*store.Message {
	if w.AllMail {
		return tx.PendingIn(w.caller.ID, w.listener())
	}
	return tx.PendingFrom(w.caller.ID, w.ids)
}

func (w wait) standing(tx *store.Tx) (waited Waited, err error) {
	for _, id := range w.ids {
		child, err := find(tx, id)
		if err != nil {
			return Waited{}, err
		}
		if child.Phase == store.Settled {
			waited.Results = append(waited.Results, latestResult(tx, child))
		} else {
			waited.Running = append(waited.Running, id)
		}
	}
	return waited, nil
}

// take takes the mail, and returns what says more than the results do.
func (w wait) take(tx *store.Tx, results []driver.Result) (mail []Mail) {
	told := map[string]bool{}
	for _, result := range results {
		told[result.ID] = true
	}
	// Newest first: only a child's last notice says the same as its result.
	for _, m := range slices.Backward(w.pending(tx)) {
		if !w.takes(m) {
			continue
		}
		if m.Kind == kindNotice && told[m.Sender] {
			told[m.Sender] = false
			tx.Discard(m) // The result has all that it says.
			continue
		}
		tx.Mark(m, store.Taken)
		mail = append(mail, mailOf(tx, m))
	}
	slices.Reverse(mail)
	return mail
}
