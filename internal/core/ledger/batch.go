package ledger

import (
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// batchDelay is the longest that an event waits to be stored.
	batchDelay = 15 * time.Millisecond
	// A batch is stored at once when it reaches either limit, which holds back
	// a runtime that floods.
	batchEvents = 4096
	batchBytes  = 1 << 20
)

// A batch holds the events that wait to be stored. Readers tail the store, so none of
// them can slow the child down.
type batch struct {
	mu     sync.Mutex
	events transcript.Joiner
	bytes  int
}

func (b *batch) add(event driver.Event) (first, full bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.events.Len() == 0
	b.events.Add(event)
	b.bytes += len(event.Text)
	return first, b.events.Len() >= batchEvents || b.bytes >= batchBytes
}

func (b *batch) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.events.Len() == 0
}

func (b *batch) take() []driver.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.events.Joined()
	b.events, b.bytes = transcript.Joiner{}, 0
	return taken
}

// Add puts an event in the transcript, soon.
func (j *Journal) Add(event driver.Event) {
	if isPiece(event) {
		j.pieces.Add(1)
	}
	if first, full := j.events.add(event); full {
		j.Flush()
	} else if first {
		time.AfterFunc(batchDelay, j.Flush)
	}
}

// Flush stores the events that have been added.
func (j *Journal) Flush() {
	if !j.events.empty() {
		_ = j.write(func(*store.Tx, *store.Child) {}) // It tells the activation.
	}
}
