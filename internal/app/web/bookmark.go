package web

import (
	"context"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// A bookmark lets the next server's link open the child that a page showed when this server
// ended. The browser cannot keep it, as the next server may have another port.
type bookmark struct {
	file    string
	serving context.Context

	mu    sync.Mutex
	shown []string // the latest is last
}

var childID = regexp.MustCompile(`^[0-9a-f]+$`)

// take returns the child that an earlier server has left, if any.
func (b *bookmark) take() string {
	id, _ := os.ReadFile(b.file) // Without it the link opens the tree.
	_ = os.Remove(b.file)
	return string(childID.Find(id))
}

// hold marks a child as shown, until the result is called.
func (b *bookmark) hold(id string) (release func()) {
	b.change(func() { b.shown = append(b.shown, id) })
	return func() {
		b.change(func() {
			at := slices.Index(b.shown, id)
			b.shown = slices.Delete(b.shown, at, at+1)
		})
	}
}

func (b *bookmark) change(edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// It is only a convenience, so a failure is let go.
	switch edit(); {
	case b.serving.Err() != nil:
	case len(b.shown) == 0:
		_ = os.Remove(b.file)
	default:
		_ = disk.ReplaceFile(b.file, []byte(b.shown[len(b.shown)-1]), 0o600)
	}
}
