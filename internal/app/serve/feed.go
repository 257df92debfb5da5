package serve

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
)

// maxBacklog is how many bytes of events wait in memory. The rest wait in the store.
const maxBacklog = 4 << 20

// A feed holds items until the near side says that it has them.
type feed struct {
	mu      sync.Mutex
	taken   int64 // how many have gone before the first of items
	items   []json.RawMessage
	size    int
	urgent  int64         // how many there were when the last that is no event was added
	changed chan struct{} // closed at the next change
}

func (f *feed) add(item protocol.Item) {
	encoded, err := json.Marshal(item)
	if err != nil {
		encoded = []byte("{}") // Only arguments that are no JSON could do this.
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.items, f.size = append(f.items, encoded), f.size+len(encoded)
	if item.Event == nil {
		f.urgent = f.taken + int64(len(f.items))
	}
	f.announceLocked()
}

func (f *feed) announceLocked() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// await returns when the condition, which is checked under the lock, holds or ctx has ended.
func (f *feed) await(ctx context.Context, holds func() bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for !holds() && ctx.Err() == nil {
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		f.mu.Lock()
	}
}

func (f *feed) awaitRoom(ctx context.Context) {
	f.await(ctx, func() bool { return f.size < maxBacklog })
}

func (f *feed) pull(ctx context.Context, pull protocol.Pull) (any, error) {
	f.forget(pull.After)
	f.await(ctx, func() bool { return len(f.items) > 0 })
	gathering, cancel := context.WithTimeout(ctx, time.Duration(pull.GatherMs)*time.Millisecond)
	defer cancel()
	f.await(gathering, func() bool { return f.urgent > pull.After || f.size >= protocol.ChunkSize })

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.taken != pull.After {
		return nil, errors.New("the cursor is not where the items are")
	}
	count := 0
	for size := 0; count < len(f.items) && size < protocol.ChunkSize; count++ {
		size += len(f.items[count])
	}
	return map[string]any{"items": slices.Clone(f.items[:count])}, nil
}

// forget drops the first so many items of the session.
func (f *feed) forget(count int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; f.taken < count && len(f.items) > 0; f.taken++ {
		f.size, f.items = f.size-len(f.items[0]), f.items[1:]
	}
	f.announceLocked()
}
