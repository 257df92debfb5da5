package wake

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A lock is a file that one door holds, and that the kernel frees if the door dies.
type lock os.File

// tryLock returns no lock if another door has it, or if none can be made. In that second
// case the caller is still in charge, as a doubled notice beats a lost one.
func tryLock(dir, conversation string) (_ *lock, inCharge bool) {
	_ = os.MkdirAll(dir, 0o700) // The next step fails too.
	file, err := os.OpenFile(filepath.Join(dir, strings.ReplaceAll(conversation, ":", ".")), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, true
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, !errors.Is(err, syscall.EWOULDBLOCK)
	}
	return (*lock)(file), true
}

// release does nothing to a nil lock.
func (l *lock) release() {
	if file := (*os.File)(l); file != nil {
		_ = os.Remove(file.Name()) // An empty file does no harm.
		_ = file.Close()
	}
}
