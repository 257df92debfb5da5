// Package acptest checks frames of the Agent Client Protocol against the official
// schema of version 1, from the pinned TypeScript SDK.
//
// The schema's own envelope lets any parameters pass as an extension's, so a frame
// is also checked against the definition that belongs to its method.
package acptest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Checker follows one connection, from either end, and fails its test for each
// invalid frame that this end sends. It is safe for concurrent use.
type Checker struct {
	t      testing.TB
	schema *schema

	mu    sync.Mutex
	asked map[string]string // the methods of the peer's open requests, by id
}

// NewChecker returns a Checker. Under -short, which needs nothing but Go, it
// checks only the JSON-RPC envelope.
func NewChecker(t testing.TB) *Checker {
	t.Helper()
	return &Checker{t: t, schema: official(t), asked: map[string]string{}}
}

type frame struct {
	Version string `json:"jsonrpc"`
	Method  string

	ID, Params, Result, Error json.RawMessage
}

// Received notes a line from the peer, so that its answer can be checked.
func (c *Checker) Received(line []byte) {
	var f frame
	if json.Unmarshal(line, &f) == nil && f.ID != nil && f.Method != "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.asked[string(f.ID)] = f.Method
	}
}

// Sent checks a line that this end has sent.
func (c *Checker) Sent(line []byte) {
	c.t.Helper()
	if err := c.check(line); err != nil {
		c.t.Errorf("an invalid ACP frame was sent: %v\n%.2000s", err, line)
	}
}

func (c *Checker) check(line []byte) error {
	var f frame
	if err := json.Unmarshal(line, &f); err != nil || !utf8.Valid(line) || f.Version != "2.0" {
		return errors.Join(errors.New("it is not JSON-RPC 2.0 in UTF-8"), err)
	}
	switch {
	case strings.HasPrefix(f.Method, "_"):
		return nil
	case f.Method != "" && f.ID == nil:
		return c.schema.validate(f.Method+" Notification", f.Params)
	case f.Method != "":
		return c.schema.validate(f.Method+" Request", f.Params)
	case f.ID == nil || (f.Result == nil) == (f.Error == nil):
		return errors.New("an answer needs an id, and either a result or an error")
	}
	c.mu.Lock()
	method, asked := c.asked[string(f.ID)]
	delete(c.asked, string(f.ID))
	c.mu.Unlock()
	switch {
	case f.Error != nil:
		return c.schema.validate(errorDefinition, f.Error)
	case !asked:
		return fmt.Errorf("no open request has the id %s", f.ID)
	case strings.HasPrefix(method, "_"):
		return nil
	}
	return c.schema.validate(method+" Response", f.Result)
}

// Watch returns stream with a Checker on it, for which what is written is sent.
func Watch(t testing.TB, stream io.ReadWriteCloser) io.ReadWriteCloser {
	t.Helper()
	checker := NewChecker(t)
	return struct {
		io.Reader
		io.Writer
		io.Closer
	}{
		io.TeeReader(stream, EachLine(checker.Received)),
		io.MultiWriter(EachLine(checker.Sent), stream),
		stream,
	}
}

// EachLine returns a writer that hands each whole line to take.
func EachLine(take func(line []byte)) io.Writer { return &lineWriter{take: take} }

type lineWriter struct {
	take    func([]byte)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if w.partial = append(w.partial, piece...); bytes.HasSuffix(piece, []byte("\n")) {
			w.take(w.partial)
			w.partial = nil
		}
	}
	return len(data), nil
}

func (s *schema) validate(name string, value json.RawMessage) error {
	if s == nil {
		return nil
	}
	definition, err := s.definition(name)
	if err != nil {
		return err
	}
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err != nil {
		return err
	}
	return definition.Validate(decoded)
}
