package proc

import (
	"strings"
	"sync"
)

const (
	tailBytes = 1024
	tailLines = 5
)

// A tail keeps the end of what is written to it.
type tail struct {
	mu  sync.Mutex
	end []byte
	cut bool
}

func (t *tail) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = append(t.end, b...)
	if excess := len(t.end) - tailBytes; excess > 0 {
		t.end, t.cut = t.end[excess:], true
	}
	return len(b), nil
}

// lastLines returns whole lines only: half a secret could not be masked.
func (t *tail) lastLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimRight(string(t.end), "\n"), "\n")
	if t.cut {
		lines = lines[1:]
	}
	return strings.TrimSpace(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}
