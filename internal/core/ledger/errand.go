package ledger

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An Errand is what a child is activated for: a start, a delivery or a chat.
type Errand interface {
	// row returns the row to claim, in the transaction that claims it.
	row(*store.Tx, task.Child) (*store.Child, error)
	// deliver runs in the transaction that records that the runtime is up.
	deliver(*store.Tx, *store.Child) task.Receipt
}

// ErrOvertaken says that another process has run an errand, or is running it.
var ErrOvertaken = errors.New("another owner has claimed the child")

// Start is the errand of a new child. schema and seed may be nil.
func Start(first driver.Message, schema json.RawMessage, seed *fork.Seed) Errand {
	return start{letter{Message: first, Schema: schema}, seed}
}

// StartWorkflow is the errand of a new run, whose caller has these bounds.
func StartWorkflow(orders driver.Message, bounds []policy.Bounds) Errand {
	return start{first: letter{Message: orders, Bounds: bounds}}
}

type start struct {
	first letter
	seed  *fork.Seed
}

func (start) row(tx *store.Tx, child task.Child) (*store.Child, error) {
	if tx.Keyed(child.Parent, child.Key) != nil {
		return nil, ErrOvertaken
	}
	return rowOf(child), nil
}

func (s start) deliver(tx *store.Tx, child *store.Child) task.Receipt {
	plant(tx, child, s.seed)
	envelope := &store.Message{Recipient: child.ID, Sender: child.Parent, Kind: kindMessage}
	post(tx, envelope, s.first)
	return task.Receipt{ID: child.ID, MessageID: envelope.ID}
}

// Started returns the receipt of the caller's start with this key, if there is one.
// If that start is under way, it waits to see whether it succeeds. Before it waits or
// returns a receipt, it calls ready, which may call the search off.
func (v View) Started(ctx context.Context, key string, ready func() error) (receipt task.Receipt, found bool, err error) {
	err = v.ledger.await(ctx, []string{v.caller.ID}, func() (decided bool, err error) {
		var child *store.Child
		err = v.ledger.db.View(func(tx *store.Tx) error {
			if child = tx.Keyed(v.caller.ID, key); child != nil && child.Published {
				receipt, found = task.Receipt{ID: child.ID, Reused: true}, true
				if first := tx.FirstMessage(child.ID, kindMessage); first != nil {
					receipt.MessageID = first.ID
				}
			}
			return nil
		})
		if err != nil || child == nil {
			return true, err
		}
		return found, ready()
	})
	return receipt, found, err
}

// Chat is the errand of a chat, new or not. The chat is recorded as it is claimed,
// which may be narrower than it was.
func Chat(isNew bool) Errand { return chat{isNew} }

type chat struct{ isNew bool }

func (c chat) row(tx *store.Tx, child task.Child) (*store.Child, error) {
	if c.isNew {
		return rowOf(child), nil
	}
	row, err := find(tx, child.ID)
	if err != nil {
		return nil, err
	}
	if row.Phase != store.Settled {
		return nil, ErrOvertaken
	}
	row.Descriptor = child.Descriptor.Encode()
	tx.Redescribe(row)
	return row, nil
}

func (chat) deliver(tx *store.Tx, child *store.Child) task.Receipt {
	publish(tx, child)
	return task.Receipt{ID: child.ID}
}
