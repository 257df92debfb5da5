// Package excerpt keeps a bounded part of a command's output.
package excerpt

import (
	"fmt"
	"strings"
)

// A Writer keeps the start and the end of what is written to it: a command says
// what it is doing first, and what went wrong last.
type Writer struct {
	// Limit is how many bytes are kept, half from each end.
	Limit int

	head, tail []byte
	omitted    int64
}

func (w *Writer) Write(p []byte) (int, error) {
	half := w.Limit / 2
	room := min(half-len(w.head), len(p))
	w.head, w.tail = append(w.head, p[:room]...), append(w.tail, p[room:]...)
	if excess := len(w.tail) - half; excess > 0 {
		w.tail, w.omitted = w.tail[excess:], w.omitted+int64(excess)
	}
	return len(p), nil
}

// String returns valid UTF-8, with a line in place of what was left out.
func (w *Writer) String() string {
	gap := ""
	if w.omitted > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out here]\n", w.omitted)
	}
	return strings.ToValidUTF8(string(w.head)+gap+string(w.tail), "?")
}
