// Package ledger keeps the record of every child: its state machine, its mail and
// transcript, its budget, and its burial after a crash. It is the only importer of
// the store.
//
// Callers come in through a [View], which holds them to the policy. The process that
// runs a child writes through that child's [Journal]. The unexported functions that
// take a transaction are the steps that both are made of.
package ledger

import (
	"context"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A Ledger is one process's way into the store. It is safe for concurrent use.
type Ledger struct {
	db   *store.DB
	home home.Dir

	journals sync.Map // this process's own, by activation
	vigil    vigil
}

// Open opens the store in dir, creating or migrating it as needed.
func Open(dir home.Dir) (*Ledger, error) {
	db, err := store.Open(dir.Path)
	if err != nil {
		return nil, err
	}
	return &Ledger{db: db, home: dir}, nil
}

// Close closes the store. A journal that is still open counts as a crash.
func (l *Ledger) Close() error { return l.db.Close() }

// read, write, writeVital and await are the ways in. Each buries the dead first, so
// no method has to think of that.

func (l *Ledger) read(work func(*store.Tx) error) error {
	if err := l.recoverBriefly(context.Background()); err != nil {
		return err
	}
	return l.db.View(work)
}

func (l *Ledger) write(work func(*store.Tx) error) error {
	if err := l.recover(context.Background()); err != nil {
		return err
	}
	return l.db.Update(context.Background(), work)
}

func (l *Ledger) writeVital(work func(*store.Tx) error) error {
	if err := l.recover(context.Background()); err != nil {
		return err
	}
	return l.db.UpdateVital(context.Background(), work)
}

// await calls look at once, and again whenever one of the store's topics may have
// changed, until look is done or fails, or ctx ends. Meanwhile the vigil buries the
// dead, so look uses the store directly.
func (l *Ledger) await(ctx context.Context, topics []string, look func() (done bool, err error)) error {
	if err := l.recoverBriefly(ctx); err != nil {
		return err
	}
	defer l.keepVigil()()
	return l.watch(ctx, topics, func() (bool, error) {
		if l.vigil.failing.Load() { // The wait might have no end, so it meets the failure for itself.
			if err := l.recoverBriefly(ctx); err != nil {
				return false, err
			}
		}
		return look()
	})
}

// watch is await for those who keep the vigil already.
func (l *Ledger) watch(ctx context.Context, topics []string, look func() (done bool, err error)) error {
	changed, stop := l.db.Watch(topics...)
	defer stop()
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
