package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// The reserve is an empty file that keeps some of the disk for the store. Without it
// a full disk could neither record why a turn ended, nor be listed or pruned.
const (
	reserveName  = "reserve"
	reserveSize  = 8 << 20
	reserveSlice = 256 << 10
)

func (db *DB) reserve() string { return filepath.Join(filepath.Dir(db.path), reserveName) }

// Provision fills the reserve, if the disk can spare that. The store works without one.
func (db *DB) Provision() {
	if file, err := os.Stat(db.reserve()); err == nil && file.Size() == reserveSize {
		return
	}
	if free, err := disk.Free(db.path); err == nil && free > 2*reserveSize {
		_ = disk.Occupy(db.reserve(), reserveSize)
	}
}

// withReserve repeats attempt while the disk is full, and gives up a slice of the
// reserve each time. It uses at most half of what is left, so that a large answer
// cannot take the room that a prune needs.
func (db *DB) withReserve(attempt func() error) error {
	err := attempt()
	if !errors.Is(err, ErrFull) {
		return err
	}
	file, missing := os.Stat(db.reserve())
	if missing != nil {
		return err
	}
	for errors.Is(err, ErrFull) && db.shrinkReserve(file.Size()/2) {
		err = attempt()
	}
	if errors.Is(err, ErrFull) {
		// It was too large anyway. The space is in the log now, and others need it.
		_ = db.use(func(tx *Tx) error { tx.emptyLog(); return nil })
		for size := file.Size(); size > 0 && disk.Occupy(db.reserve(), size) != nil; {
			size -= reserveSlice
		}
	}
	return err
}

func (db *DB) shrinkReserve(floor int64) bool {
	file, err := os.Stat(db.reserve())
	return err == nil && file.Size() > floor && os.Truncate(db.reserve(), max(0, file.Size()-reserveSlice)) == nil
}
