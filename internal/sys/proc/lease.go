package proc

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// A Lease is a file lock that proves a process, or one of its keepers, alive.
type Lease struct{ file *os.File }

// NewLease creates the file at path and locks it.
func NewLease(path string) (*Lease, error) {
	// NFS grants an exclusive lock only on a descriptor that can write.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Lease{file}, nil
}

// Close gives up this process's share. It does not unlock, which would release
// the keepers' share too.
func (l *Lease) Close() error { return l.file.Close() }

// Deleted reports whether the lease can no longer be found, and so proves nothing.
func Deleted(lease string) bool {
	_, err := os.Stat(lease)
	return errors.Is(err, fs.ErrNotExist)
}

// Held reports whether anyone holds the lease at path. In doubt it says yes,
// since a wrong no would start a second runtime on one conversation.
func Held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer func() { _ = file.Close() }()
	// A shared lock, or two probes would take each other for the holder.
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
