package seam

import (
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

const (
	// batchDelay is the longest that an event waits to be stored.
	batchDelay = 15 * time.Millisecond
	// A batch is stored at once when it reaches either limit, which holds back
	// a runtime that floods.
	batchEvents = 4096
	batchBytes  = 1 << 20
)

// A recorder stores a live child's events in batches. Readers tail the store,
// so none of them can slow the child down.
type recorder struct {
	db    *store.DB
	child string
	fail  func(error) // told when a batch cannot be stored

	mu    sync.Mutex
	batch joiner
	bytes int
}

func (r *recorder) add(event Event) {
	r.mu.Lock()
	first := len(r.batch.events) == 0
	r.batch.add(event)
	r.bytes += len(event.Text)
	full := len(r.batch.events) >= batchEvents || r.bytes >= batchBytes
	r.mu.Unlock()
	if full {
		r.flush()
	} else if first {
		time.AfterFunc(batchDelay, r.flush)
	}
}

func (r *recorder) flush() {
	r.mu.Lock()
	empty := len(r.batch.events) == 0
	r.mu.Unlock()
	if !empty {
		_ = r.update(func(*store.Tx, *store.Child) {}) // It tells fail.
	}
}

// update stores the waiting events and then makes a change to the child, in one
// transaction, so that the transcript never lags behind the child's state.
func (r *recorder) update(change func(*store.Tx, *store.Child)) error {
	err := r.db.Update(func(tx *store.Tx) error {
		// Taken inside the transaction, so that batches keep their order.
		r.mu.Lock()
		batch := r.batch.joined()
		r.batch, r.bytes = joiner{}, 0
		r.mu.Unlock()
		charge(tx, r.child, batch)
		child, err := find(tx, r.child)
		if err != nil {
			return err
		}
		for _, event := range batch {
			record(tx, child.ID, event)
		}
		change(tx, child)
		return nil
	})
	if err != nil {
		r.fail(err)
	}
	return err
}
