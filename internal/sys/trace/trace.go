// Package trace records what passes between the gateway and a runtime, for a bug
// report. A trace has one JSON object a line, and no credential.
package trace

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// maxLine is how much of one line is kept. A longer one is left out, since a cut
// could split a secret and so hide it from the mask.
const maxLine = 4 << 20

// A File is an open trace. It is safe for concurrent use.
type File struct {
	file    *os.File
	child   string
	secrets environ.Masker
}

// Open appends to the trace at path, which only its owner may read.
func Open(path, child string, secrets environ.Masker) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &File{file: file, child: child, secrets: secrets}, err
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Record adds one line: "launch", "sent", "received" or "ended". A trace that
// cannot be written is no reason to fail its child, so errors are dropped.
func (f *File) Record(event, text string) {
	entry := struct {
		Time  time.Time `json:"time"`
		Child string    `json:"child"`
		Event string    `json:"event"`
		Data  any       `json:"data"`
	}{Time: time.Now().UTC(), Child: f.child, Event: event}
	text = environ.MaskFields(f.secrets.Replace(text))
	if entry.Data = text; json.Valid([]byte(text)) {
		entry.Data = json.RawMessage(text)
	}
	encoder := json.NewEncoder(f.file)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(entry)
}

// Tap returns stream, with each line that passes either way recorded.
func (f *File) Tap(stream io.ReadWriteCloser) io.ReadWriteCloser {
	return &tap{ReadWriteCloser: stream, sent: lines{file: f, event: "sent"}, received: lines{file: f, event: "received"}}
}

type tap struct {
	io.ReadWriteCloser
	sent, received lines
}

func (t *tap) Write(data []byte) (int, error) {
	t.sent.add(data)
	return t.ReadWriteCloser.Write(data)
}

func (t *tap) Read(data []byte) (int, error) {
	n, err := t.ReadWriteCloser.Read(data)
	t.received.add(data[:n])
	if err != nil {
		t.received.add([]byte("\n"))
		t.received.file.Record("ended", err.Error())
	}
	return n, err
}

// lines gathers one direction of a stream into whole lines.
type lines struct {
	file  *File
	event string

	mu   sync.Mutex
	open []byte
}

func (l *lines) add(data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(data) {
		if len(l.open) <= maxLine {
			l.open = append(l.open, piece...)
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			return
		}
		if line := bytes.TrimSpace(l.open); len(l.open) > maxLine {
			l.file.Record(l.event, "[a line of more than 4 MiB]")
		} else if len(line) > 0 {
			l.file.Record(l.event, string(line))
		}
		l.open = nil
	}
}
