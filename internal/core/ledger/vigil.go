package ledger

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// The vigil looks less and less often, between these two, so that a command sees a
// crash at once and a process that waits for hours costs next to nothing.
const (
	firstLook   = 50 * time.Millisecond
	slowestLook = time.Second
)

// A vigil looks for what wakes nobody: an owner that has died, and a lease of this
// process that has been deleted. It is kept while anyone here waits or owns. Burying
// a child then wakes its waiters, so a thousand of them cost no more than one.
type vigil struct {
	failing atomic.Bool // its last look failed

	mu    sync.Mutex
	users int
	end   context.CancelFunc
}

func (l *Ledger) keepVigil() (leave func()) {
	v := &l.vigil
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.users++; v.users == 1 {
		var ctx context.Context
		ctx, v.end = context.WithCancel(context.Background())
		go l.lookOut(ctx)
	}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.users--; v.users == 0 {
			v.end()
		}
	}
}

func (l *Ledger) lookOut(ctx context.Context) {
	for pause := firstLook; ; pause = min(pause*5/4, slowestLook) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		for _, journal := range l.journals.Range {
			journal.(*Journal).checkLease()
		}
		failed := l.recoverBriefly(ctx) != nil
		if l.vigil.failing.Store(failed); failed {
			l.db.WakeAll()
		}
	}
}
