// Package wire is the one line framing under every JSON-RPC connection of the
// gateway: a JSON message a line, a fixed size limit, and back-pressure instead
// of growing queues.
package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// MaxMessage is the size of the longest line, in bytes.
const MaxMessage = 64 << 20

// ErrProtocol marks the errors of a peer that broke its protocol.
var ErrProtocol = errors.New("protocol violation")

// Lines frames messages on a byte stream. One goroutine may receive while any
// number send.
type Lines struct {
	stream  io.ReadWriteCloser
	scanner *bufio.Scanner

	sending sync.Mutex // held for a write
	broken  error      // why a write failed

	mu     sync.Mutex
	unsent []byte
}

// NewLines takes over stream.
func NewLines(stream io.ReadWriteCloser) *Lines {
	scanner := bufio.NewScanner(stream)
	scanner.Buffer(make([]byte, 0, 16<<10), MaxMessage+1)
	scanner.Split(linearScanLines())
	return &Lines{stream: stream, scanner: scanner}
}

// linearScanLines is bufio.ScanLines, except that it does not search a long
// line from its start again after each read.
func linearScanLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// Recv returns the next line that is not blank.
func (l *Lines) Recv() ([]byte, error) {
	for l.scanner.Scan() {
		if line := bytes.TrimSpace(l.scanner.Bytes()); len(line) > 0 {
			return bytes.Clone(line), nil
		}
	}
	switch err := l.scanner.Err(); {
	case err == nil:
		return nil, io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%w: a message is longer than %d MiB", ErrProtocol, MaxMessage>>20)
	default:
		return nil, err
	}
}

// Send writes message, which holds no newline, as one line. It waits for no later
// line, which a peer that has what it wanted may never read.
func (l *Lines) Send(message []byte) error { return l.flushWith(message, newline) }

var newline = []byte{'\n'}

// queue adds a line for the next flush, and returns how many bytes were waiting.
func (l *Lines) queue(message []byte) (waiting int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting, l.unsent = len(l.unsent), append(append(l.unsent, message...), '\n')
	return waiting
}

// flush returns when every line that was queued has been written.
func (l *Lines) flush() error { return l.flushWith() }

func (l *Lines) flushWith(tail ...[]byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.mu.Lock()
	lines := l.unsent
	l.unsent = nil
	l.mu.Unlock()
	for _, part := range tail {
		lines = append(lines, part...)
	}
	if l.broken == nil && len(lines) > 0 {
		_, l.broken = l.stream.Write(lines)
	}
	return l.broken
}

// Reject answers a line that is no usable message with the JSON-RPC error for it.
func (l *Lines) Reject(line []byte) error {
	var fields struct{ ID, Error any }
	code, problem := -32600, "not a JSON-RPC 2.0 message"
	if !json.Valid(line) {
		code, problem = -32700, "not JSON"
	} else if json.Unmarshal(line, &fields) == nil && fields.Error != nil {
		return nil // Two peers must not answer each other's errors for ever.
	}
	switch fields.ID.(type) {
	case string, float64:
	default:
		fields.ID = nil
	}
	reply, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": fields.ID, "error": map[string]any{"code": code, "message": "the line is " + problem}})
	if err != nil {
		return err
	}
	return l.Send(reply)
}

// Close closes the stream.
func (l *Lines) Close() error { return l.stream.Close() }

// Duplex joins a reader and a writer into one stream, and closes both.
func Duplex(r io.ReadCloser, w io.WriteCloser) io.ReadWriteCloser { return duplex{r, w} }

type duplex struct {
	io.ReadCloser
	io.WriteCloser
}

func (d duplex) Close() error { return errors.Join(d.WriteCloser.Close(), d.ReadCloser.Close()) }
