package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Journal is the hold of this process on one live child, and the only way to move
// that child through the state machine. It is safe for concurrent use.
//
// While the activation goes on, a write waits for as long as another process keeps the
// store locked, so that costs no answer. A write that fails ends the activation.
type Journal struct {
	// These do not change once Claim has returned.
	ledger     *Ledger
	child      string
	activation string
	errand     Errand
	resumed    bool
	lease      *proc.Lease
	lifetime   Lifetime
	leaveVigil func()

	// Closing established publishes receipt.
	receipt      task.Receipt
	established  chan struct{}
	establishing sync.Once

	events batch
	pieces atomic.Int64 // how many pieces of messages the turn has added

	// writing is held for a write, so that events keep their order. That can take long, and
	// unlike a mutex, a channel lets the fake clock of a test run on meanwhile.
	writing  chan struct{}
	unstored []driver.Event // taken from events, and not yet on disk
	ended    bool           // the store no longer has the child as live
	failed   error          // of the last write
	last     *driver.Result // what the child settled with
}

// A Lifetime is an activation's context, with the means to end it.
type Lifetime struct {
	context.Context
	End context.CancelCauseFunc
}

// ErrStopped says that someone has told the child to end.
var ErrStopped = errors.New("it was stopped")

var errLeaseDeleted = errors.New("the child's files in the gateway's home were deleted while it ran, so it was ended")

// Claim makes a new or settled child live, within the limits. ctx bounds only the
// claim. The caller must Release the journal.
func (l *Ledger) Claim(ctx context.Context, child task.Child, errand Errand, limits plan.Settings, lifetime Lifetime) (_ *Journal, err error) {
	// The dead may be holding slots.
	if err := l.recover(ctx); err != nil {
		return nil, err
	}
	l.db.Provision()
	j := &Journal{ledger: l, child: child.ID, activation: task.NewID(), errand: errand, lifetime: lifetime, established: make(chan struct{}), writing: make(chan struct{}, 1)}
	// The lease comes first, so that no record of the activation is ever without one.
	if err = os.MkdirAll(j.Files().Scratch(), 0o700); err == nil {
		j.lease, err = proc.NewLease(j.Files().Lease())
	}
	if err != nil {
		j.Files().Remove()
		return nil, fmt.Errorf("cannot make the child's files; free some space, or choose another home: %w", err)
	}
	l.journals.Store(j.activation, j)
	j.leaveVigil = l.keepVigil()
	err = l.db.UpdateUnsynced(ctx, func(tx *store.Tx) error {
		row, err := errand.row(tx, child)
		if err != nil {
			return err
		}
		j.resumed = row.Published
		return claim(tx, row, j.activation, limits)
	})
	if err != nil {
		j.ended = true
		j.Release()
		return nil, err
	}
	return j, nil
}

// Release gives up the lease. If the store failed before the child settled, the next
// process to look finds a crash.
func (j *Journal) Release() {
	defer j.lock()()
	if j.ended {
		defer j.Files().Remove()
	} else if errors.Is(j.failed, store.ErrFull) {
		_ = os.WriteFile(j.Files().DiskFull(), nil, 0o600) // Without it, the crash has no cause.
	}
	j.leaveVigil()
	j.ledger.journals.Delete(j.activation)
	_ = j.lease.Close()
}

func (j *Journal) lock() (unlock func()) {
	j.writing <- struct{}{}
	return func() { <-j.writing }
}

// Files returns the activation's directory.
func (j *Journal) Files() home.Run { return j.ledger.home.Run(j.activation) }

// Lease returns the lease, for keepers to share.
func (j *Journal) Lease() *proc.Lease { return j.lease }

// Resumed reports whether the child had been live before.
func (j *Journal) Resumed() bool { return j.resumed }

// Established is closed once the errand stands: a resumed child has its message, or
// a new one has been published. Until then a failure leaves nothing behind.
func (j *Journal) Established() <-chan struct{} { return j.established }

// Receipt returns the errand's, and whether it stands.
func (j *Journal) Receipt() (receipt task.Receipt, established bool) {
	select {
	case <-j.established:
		return j.receipt, true
	default:
		return task.Receipt{}, false
	}
}

func (j *Journal) establish() { j.establishing.Do(func() { close(j.established) }) }

// checkLease ends an activation that other processes can no longer see or stop.
func (j *Journal) checkLease() {
	if proc.Deleted(j.Files().Lease()) {
		j.lifetime.End(errLeaseDeleted)
	}
}

func (j *Journal) read(look func(*store.Tx, *store.Child)) error {
	return j.ledger.db.View(j.fenced(look))
}

// await returns when the child passes the test, or with an error.
func (j *Journal) await(ctx context.Context, test func(*store.Tx, *store.Child) bool) error {
	return j.ledger.watch(ctx, []string{j.child}, func() (done bool, err error) {
		err = j.read(func(tx *store.Tx, child *store.Child) { done = test(tx, child) })
		return done, err
	})
}

// fenced keeps an owner that was taken for dead away from a child that is no longer its own.
func (j *Journal) fenced(work func(*store.Tx, *store.Child)) func(*store.Tx) error {
	return withRow(j.child, func(tx *store.Tx, child *store.Child) error {
		if child.Activation != j.activation {
			return fmt.Errorf("child %s has been ended by another process", j.child)
		}
		work(tx, child)
		return nil
	})
}

// write stores the waiting events and then makes a change to the child, in one
// transaction, so that the transcript never lags behind the child's state.
func (j *Journal) write(change func(*store.Tx, *store.Child)) error {
	return j.commit(j.ledger.db.Update, change)
}

// writeEarly is write for a step that a new child may take before it is published. Until
// then a crash deletes the child, so nothing of it needs to be synced.
func (j *Journal) writeEarly(change func(*store.Tx, *store.Child)) error {
	_, isStart := j.errand.(start)
	if _, established := j.Receipt(); isStart && !established {
		return j.commit(j.ledger.db.UpdateUnsynced, change)
	}
	return j.write(change)
}

// writeVital is write for a step towards the child's end. change may run more than once.
func (j *Journal) writeVital(change func(*store.Tx, *store.Child)) error {
	return j.commit(j.ledger.db.UpdateVital, change)
}

func (j *Journal) commit(update func(context.Context, func(*store.Tx) error) error, change func(*store.Tx, *store.Child)) (err error) {
	defer j.lock()()
	ended, patience := false, context.Background()
	if errors.Is(j.failed, store.ErrBusy) { // It has had its full wait.
		patience = j.lifetime
	}
	for again := true; again; again = errors.Is(err, store.ErrBusy) && j.lifetime.Err() == nil {
		err = update(patience, func(tx *store.Tx) error {
			j.unstored = append(j.unstored, j.events.take()...)
			charge(tx, j.child, j.unstored)
			return j.fenced(func(tx *store.Tx, child *store.Child) {
				for _, event := range j.unstored {
					record(tx, child.ID, event)
				}
				change(tx, child)
				ended = child.Activation == ""
			})(tx)
		})
	}
	if j.failed = err; err != nil {
		j.lifetime.End(err)
		return err
	}
	j.unstored, j.ended = nil, ended
	return nil
}
