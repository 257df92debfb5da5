package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The run of a workflow goes through the same state machine as any child. Its messages are
// orders, each turn is one pass through its script, and its transcript is its journal.

// waitingOrders is nextBatch for a run. However many orders wait, one pass serves them all.
func waitingOrders(tx *store.Tx, run *store.Child) []*store.Message {
	waiting := slices.DeleteFunc(tx.Pending(run.ID), func(m *store.Message) bool { return m.State != store.Waiting })
	if !slices.ContainsFunc(waiting, func(m *store.Message) bool { return m.Kind == kindMessage }) {
		return nil // An earlier release has buried an agent, and posted its notice.
	}
	return waiting
}

// sameOrders returns earlier orders with this text that no pass has finished, or nil. Two who
// resume a run at once then get one pass.
func sameOrders(tx *store.Tx, run *store.Child, text string) *store.Message {
	orders := slices.Concat(tx.Taken(run.ID, kindMessage), undelivered(tx, run.ID))
	if len(orders) == 0 {
		return nil
	}
	last := orders[len(orders)-1]
	underWay := run.Phase == store.Running && !run.Interrupted
	if (last.State != store.Taken || underWay) && unseal(tx, last).Text == text {
		return last
	}
	return nil
}

// Limits are those options of a run that can change between two of its passes. They are as
// in a request, and a zero one stays as it is.
type Limits struct {
	BudgetTokens                           int64
	Timeout, ApprovalTimeout, WaitForQuota time.Duration
	Fallback                               []string
}

// SetLimits changes those of a settled run.
func (v View) SetLimits(id string, limits Limits) error {
	if err := v.caller.MustBePerson("change the limits of a run"); err != nil {
		return err
	}
	return v.write(id, func(tx *store.Tx, run *store.Child) error {
		d, err := descriptorOf(run)
		if err != nil {
			return err
		}
		was, r := d.Encode(), &d.Request
		switch {
		case r.Mode != task.Workflow:
			return notARun(run.ID)
		case limits.BudgetTokens != 0 && r.BudgetTokens == 0: // Its providers may not count their tokens.
			return driver.Errorf(driver.CodeInvalidRequest, "%s was started without a budget, so it cannot be given one; leave that out", run.ID)
		case len(limits.Fallback) > 0:
			r.Fallback = limits.Fallback
		}
		r.BudgetTokens, r.WaitForQuota = cmp.Or(limits.BudgetTokens, r.BudgetTokens), cmp.Or(limits.WaitForQuota, r.WaitForQuota)
		r.Timeout, r.ApprovalTimeout = cmp.Or(limits.Timeout, r.Timeout), cmp.Or(limits.ApprovalTimeout, r.ApprovalTimeout)
		if d.Encode() == was {
			return nil
		}
		if err := cmp.Or(task.Validate(*r), mustBeSettled(tx, run)); err != nil {
			return err
		}
		run.Descriptor = d.Encode()
		tx.Redescribe(run)
		return nil
	})
}

func notARun(id string) error {
	return driver.Errorf(driver.CodeInvalidRequest, "%s is not the run of a workflow; list the children for the id of one", id)
}

// spentBelow returns what a run's descendants have spent since its turn began.
func spentBelow(tx *store.Tx, run *store.Child) (spent driver.Usage) {
	for _, child := range tx.Descendants(run.ID) {
		if child.Phase == store.Settled && child.ResultSeq < run.TurnSeq {
			continue
		}
		for _, stored := range tx.UsageEvents(child.ID) {
			if event := decodeEvent(stored); event.Usage != nil && event.Seq > run.TurnSeq {
				spent = transcript.Sum(spent, *event.Usage)
			}
		}
	}
	return spent
}

// A Mandate is what a run has been told.
type Mandate struct {
	// Orders are the latest, and Images came with the first.
	Orders string
	Images []driver.Image
	// Bounds are those of all who have given it orders.
	Bounds []policy.Bounds
}

// Mandate returns that of a run whose turn has begun.
func (j *Journal) Mandate() (m Mandate, err error) {
	err = j.read(func(tx *store.Tx, run *store.Child) {
		for _, envelope := range tx.Taken(run.ID, kindMessage) {
			orders := unseal(tx, envelope)
			m = Mandate{orders.Text, append(m.Images, orders.Images...), append(m.Bounds, orders.Bounds...)}
		}
	})
	return m, err
}

// Steps returns every record of a step in the run's transcript, in order.
func (j *Journal) Steps() (steps []driver.Step, err error) {
	err = j.read(func(tx *store.Tx, run *store.Child) {
		for event := range eventsAfter(tx, run.ID, 0) {
			if event.Step != nil {
				steps = append(steps, *event.Step)
			}
		}
	})
	return steps, err
}

// Sync stores the events that have been added. It fails with ErrStopped if the run has been told to end its turn.
func (j *Journal) Sync() error {
	ended := false
	if err := j.write(func(_ *store.Tx, run *store.Child) { ended = run.Interrupted || run.Stopping }); err != nil || !ended {
		return err
	}
	return ErrStopped
}

// Begun returns the receipt of the run's start with this key, or of its message with this
// key to child. It finds only work that a runtime has been given, and says if that goes on.
func (j *Journal) Begun(child, key string) (receipt task.Receipt, live bool, err error) {
	err = j.read(func(tx *store.Tx, run *store.Child) {
		row, message := tx.Child(child), tx.ByKey(child, key)
		if child == "" {
			if row = tx.Keyed(run.ID, key); row != nil {
				message = tx.FirstMessage(row.ID, kindMessage)
			}
		}
		if row != nil && row.Parent == run.ID && row.Published && message != nil && message.State == store.Taken {
			receipt, live = task.Receipt{ID: row.ID, MessageID: message.ID, Reused: true}, row.Phase != store.Settled
		}
	})
	return receipt, live, err
}
