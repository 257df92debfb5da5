package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// All that a command prints goes through these, which main makes into outlets.
var stdout, stderr io.WriteCloser = os.Stdout, os.Stderr //nolint:forbidigo // Until then.

const (
	// readerPatience is how long, after a signal, a reader may take over one piece.
	readerPatience = 3 * time.Second
	// A largePiece fills a pipe, so a line that fits stays whole among other writers'.
	largePiece = 64 << 10
	// A smallPiece shows that even a slow reader is still reading.
	smallPiece = 4 << 10
)

var errNotRead = fmt.Errorf("nothing read the output, so the rest of it was dropped; show prints a result again: %w", context.Canceled)

// An outlet is a standard stream that cannot hold up the exit after a signal.
// Until one comes it waits for its reader without limit. Then it gives up on a
// reader that has stopped, and the command ends as after any failed write.
//
// A deadline would need O_NONBLOCK, which would also change the stream for every
// other process that has it.
type outlet struct {
	file interface {
		io.WriteCloser
		Fd() uintptr
	}
	signalled context.Context

	mu      sync.Mutex // held for a whole write
	stalled bool
}

func newOutlet(signalled context.Context, file *os.File) io.WriteCloser {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file // It waits for no reader, and what is appended must stay in one piece.
	}
	return &outlet{file: file, signalled: signalled}
}

func (o *outlet) Write(data []byte) (written int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := largePiece
	if len(data) > largePiece || o.signalled.Err() != nil {
		size = smallPiece
	}
	for written < len(data) && err == nil {
		var n int
		n, err = o.writePieceLocked(data[written:min(written+size, len(data))])
		written += n
	}
	return written, err
}

func (o *outlet) writePieceLocked(piece []byte) (int, error) {
	if o.stalled {
		return 0, errNotRead
	}
	var n int
	done := make(chan error, 1)
	go func(piece []byte) {
		var err error
		n, err = o.file.Write(piece)
		done <- err
	}(bytes.Clone(piece)) // The write may outlast the call.
	select {
	case err := <-done:
		return n, err
	case <-o.signalled.Done():
	}
	select {
	case err := <-done:
		return n, err
	case <-time.After(readerPatience):
		o.stalled = true
		return 0, errNotRead
	}
}

// Close lets a write in flight finish its line, and does not wait for that.
func (o *outlet) Close() error {
	go func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		_ = o.file.Close() // Nothing is buffered, so nothing can be lost.
	}()
	return nil
}

// Fd lets the display tell a terminal.
func (o *outlet) Fd() uintptr { return o.file.Fd() }
