package inprocess

import (
	"bytes"
	"io"
)

// A tracedBody traces what is read from it in whole lines, as half a secret could
// not be masked.
type tracedBody struct {
	io.ReadCloser
	trace func(sent bool, message string)
	rest  []byte
}

func (b *tracedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.rest = append(b.rest, p[:n]...)
	whole := bytes.LastIndexByte(b.rest, '\n') + 1
	if err != nil {
		whole = len(b.rest)
	}
	for line := range bytes.Lines(b.rest[:whole]) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			b.trace(false, string(line))
		}
	}
	b.rest = b.rest[whole:]
	return n, err
}
