package seam

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// probeInterval bounds how late a waiter notices a crash, which wakes nobody.
const probeInterval = 100 * time.Millisecond

// A vigil looks for dead owners while anyone in this process waits. Burying a
// child then wakes its waiters, so a thousand of them cost no more than one.
type vigil struct {
	mu      sync.Mutex
	waiters int
	end     context.CancelFunc
}

func (s *Service) keepVigil() (leave func()) {
	v := &s.vigil
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.waiters++; v.waiters == 1 {
		var ctx context.Context
		ctx, v.end = context.WithCancel(context.Background())
		go s.probeOwners(ctx)
	}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.waiters--; v.waiters == 0 {
			v.end()
		}
	}
}

func (s *Service) probeOwners(ctx context.Context) {
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if s.recoverAll() != nil {
			s.db.WakeAll() // Each waiter meets the error for itself.
		}
	}
}

// recoverAll is recover with every live child a suspect.
func (s *Service) recoverAll() error {
	var live []string
	if err := s.db.View(func(tx *store.Tx) error { live = tx.Activations(); return nil }); err != nil || !slices.ContainsFunc(live, s.ownerless) {
		return err
	}
	return s.buryDead()
}
