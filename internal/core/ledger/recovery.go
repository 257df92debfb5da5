package ledger

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// recover buries the children whose owners have died. Unless there is one, it costs
// a read and a look at each other process's lease.
func (l *Ledger) recover(ctx context.Context) error {
	var dead []*store.Activation
	if err := l.db.View(func(tx *store.Tx) error { dead = tx.Activations(); return nil }); err != nil {
		return err
	}
	if dead = slices.DeleteFunc(dead, l.spared); len(dead) == 0 {
		return nil
	}
	err := l.db.UpdateVital(ctx, func(tx *store.Tx) error {
		// Deepest first, so that a parent's end takes account of its children's.
		for _, listed := range tx.Live() {
			if !slices.ContainsFunc(dead, func(a *store.Activation) bool { return a.ID == listed.Activation }) {
				continue
			}
			if child := tx.Child(listed.ID); child != nil {
				bury(tx, child, fateOf(l.home.Run(child.Activation)))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, activation := range dead {
		l.home.Run(activation.ID).Remove()
	}
	return nil
}

// recoverBriefly is recover for a reader, whom a locked store must not hold up. The
// dead then pass for live until it is unlocked.
func (l *Ledger) recoverBriefly(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readerPatience)
	defer cancel()
	if err := l.recover(ctx); !errors.Is(err, store.ErrBusy) {
		return err
	}
	return nil
}

// readerPatience is how long a reader waits for a write that it can do without.
const readerPatience = 3 * time.Second

// spared reports whether an activation needs no burial, because its owner or its
// runtime is still there. The kernel decides that, so no timeout is involved.
func (l *Ledger) spared(activation *store.Activation) bool {
	if _, ours := l.journals.Load(activation.ID); ours {
		return true
	}
	lease := l.home.Run(activation.ID).Lease()
	if proc.Held(lease) {
		return true
	}
	if !proc.Deleted(lease) {
		return false
	}
	// Mostly the activation has ended since it was listed. Or someone has deleted its files.
	ended := false
	err := l.db.View(func(tx *store.Tx) error {
		child := tx.Child(activation.Child)
		ended = child == nil || child.Activation != activation.ID
		return nil
	})
	return ended || err != nil || proc.Kept(l.home.Path, activation.Child)
}

func fateOf(run home.Run) string {
	if _, err := os.Stat(run.DiskFull()); err == nil {
		return "found the disk full and gave up"
	}
	return "died"
}

// cutResult rebuilds from the transcript what the child's last turn had produced.
func cutResult(tx *store.Tx, child *store.Child, outcome driver.Outcome) driver.Result {
	var sum transcript.Tally
	var began, last driver.Event
	for last = range eventsAfter(tx, child.ID, child.TurnSeq-1) {
		if sum.Add(last); last.Seq == child.TurnSeq {
			began = last
		}
	}
	result := sum.Complete(transcript.NewResult(childOf(child)), fault.Explain(outcome, modeOf(child)), last.Time.Sub(began.Time))
	if child.Phase != store.Running {
		result.Usage = driver.Usage{} // The turn's own result has counted it.
	}
	return result
}
