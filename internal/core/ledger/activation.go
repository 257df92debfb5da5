package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// These are the journal's steps between the claim and the turns, and after them.

// Open records that the runtime is up, and runs the errand. It fails with ErrStopped
// if the child has been told to end meanwhile.
func (j *Journal) Open() error {
	stopped, published := false, false
	err := j.writeEarly(func(tx *store.Tx, child *store.Child) {
		if stopped = child.Stopping; !stopped {
			open(tx, child)
			j.receipt = j.errand.deliver(tx, child)
			published = child.Published
		}
	})
	switch {
	case err != nil:
		return err
	case stopped:
		return ErrStopped
	case published:
		j.establish()
	}
	return nil
}

// Publish makes a new child visible, once its runtime has accepted a turn.
func (j *Journal) Publish() {
	if _, established := j.Receipt(); !established && j.write(publish) == nil {
		j.establish()
	}
}

// Abandon undoes the claim of a child whose runtime is gone, and whose errand does not
// stand. But a resume that someone has called off did not fail: its message is
// accepted and held, and the child is settled again.
func (j *Journal) Abandon() error {
	calledOff := false
	err := j.writeVital(func(tx *store.Tx, child *store.Child) {
		if calledOff = child.Stopping && child.Published && modeOf(child) == task.Continuable; !calledOff {
			abandon(tx, child)
			return
		}
		open(tx, child)
		j.receipt = j.errand.deliver(tx, child)
		settle(tx, child)
	})
	if err == nil && calledOff {
		j.establish()
	}
	return err
}

// stopPatience is how long a child that is being stopped waits for its own
// children, whose owner may be frozen.
const stopPatience = 10 * time.Second

// AwaitWork returns true once the idle child has a message to take, and false once
// it has nothing left to wait for. When ctx ends, it stops the child's subtree.
func (j *Journal) AwaitWork(ctx context.Context) (work bool, err error) {
	stopping := false
	if err = ctx.Err(); err == nil {
		err = j.await(ctx, func(tx *store.Tx, child *store.Child) bool {
			work, stopping = len(nextBatch(tx, child)) > 0, child.Stopping
			return work || stopping || finished(tx, child)
		})
	}
	if err != nil && ctx.Err() != nil {
		stopping, err = true, j.writeVital(func(tx *store.Tx, child *store.Child) { stop(tx, child) })
	}
	if err != nil || !stopping {
		return work, err
	}
	patience, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	if err = j.await(patience, finished); patience.Err() != nil {
		err = nil
	}
	return false, err
}

// Settle ends the activation, whose runtime must be gone, unless new work has come.
func (j *Journal) Settle() (settled bool, err error) {
	err = j.writeVital(func(tx *store.Tx, child *store.Child) {
		if settled = child.Stopping || finished(tx, child); settled {
			settle(tx, child)
			j.last = new(latestResult(tx, child))
		}
	})
	return settled, err
}

// LastWord returns the result with which Settle has ended the activation, if it has.
func (j *Journal) LastWord() (result driver.Result, settled bool) {
	defer j.lock()()
	if j.last == nil || !j.ended {
		return driver.Result{}, false
	}
	return *j.last, true
}

// AwaitStop returns ErrStopped once someone has asked the child to stop.
func (j *Journal) AwaitStop(ctx context.Context) error {
	return cmp.Or(j.await(ctx, func(_ *store.Tx, child *store.Child) bool { return child.Stopping }), ErrStopped)
}

// AwaitInterrupt is AwaitStop for an interrupt too.
func (j *Journal) AwaitInterrupt(ctx context.Context) error {
	return cmp.Or(j.await(ctx, func(_ *store.Tx, child *store.Child) bool { return child.Interrupted || child.Stopping }), ErrStopped)
}

// Redescribe records new settings, and the conversation that goes with them.
func (j *Journal) Redescribe(d task.Descriptor, conversation *driver.Conversation) error {
	return j.write(func(tx *store.Tx, child *store.Child) { redescribe(tx, child, d, conversation) })
}

func redescribe(tx *store.Tx, child *store.Child, d task.Descriptor, conversation *driver.Conversation) {
	child.Provider, child.Descriptor, child.Conversation = d.Request.Provider, d.Encode(), text.JSON(conversation)
	tx.Redescribe(child)
	tx.Save(child)
}

// Conversation returns the one to go on with, or nil, and whether the child has ended a turn.
func (j *Journal) Conversation() (conversation *driver.Conversation, hadTurn bool, err error) {
	err = j.read(func(_ *store.Tx, child *store.Child) {
		conversation, hadTurn = conversationOf(child), child.ResultSeq != 0
	})
	return conversation, hadTurn, err
}

// Past returns what the child's model has seen in its ended turns.
func (j *Journal) Past() (fork.Past, error) { return j.ledger.Past(j.child) }
