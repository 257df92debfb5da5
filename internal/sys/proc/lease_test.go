package proc

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// NFS turns flock into a lock on the whole range, which any file system refuses on the same terms.
func TestALeaseCanBeLockedAsNFSLocksIt(t *testing.T) {
	lease, err := NewLease(filepath.Join(t.TempDir(), "lease"))
	expect.NoError(t, err)
	defer func() { _ = lease.Close() }()
	expect.NoError(t, unix.Flock(int(lease.file.Fd()), unix.LOCK_UN)) // On macOS the two kinds conflict.
	expect.NoError(t, unix.FcntlFlock(lease.file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
}
