package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// objectStream adapts Lines to jsonrpc2, and remembers how reading ended.
type objectStream struct {
	lines     *Lines
	serves    bool
	notify    func(method string, params json.RawMessage) // may be nil
	answering sync.WaitGroup

	closing  sync.Once
	closeErr error

	mu      sync.Mutex
	skipped int
	readErr error
}

func (s *objectStream) ReadObject(message any) error {
	for {
		line, err := s.lines.Recv()
		var head envelope
		if err == nil && head.parse(line) {
			if s.takeNotification(head) {
				continue
			}
			if head.decode(line, message) {
				return nil
			}
		}
		s.mu.Lock()
		s.readErr = err
		if err == nil {
			s.skipped++
		}
		s.mu.Unlock()
		if errors.Is(err, io.EOF) && s.serves {
			s.linger()
		}
		if err != nil {
			return err
		}
		if s.serves {
			_ = s.lines.Reject(line) // A peer that cannot be written to soon ends its output.
		}
	}
}

// linger lets a client that has only stopped writing have its answers.
func (s *objectStream) linger() {
	answered := make(chan struct{})
	go func() { s.answering.Wait(); close(answered) }()
	select {
	case <-answered:
	case <-time.After(time.Second):
	}
}

// takeNotification handles a notification here, as they come in floods and
// jsonrpc2 would parse each four times more.
func (s *objectStream) takeNotification(e envelope) bool {
	if e.hasID() || e.Method == nil {
		return false
	}
	if e.Params == nil {
		e.Params = json.RawMessage("null")
	}
	if s.notify != nil {
		s.notify(*e.Method, e.Params)
	}
	return true
}

func (s *objectStream) WriteObject(message any) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if s.lines.Send(line) != nil {
		return errClosed
	}
	return nil
}

func (s *objectStream) Close() error {
	s.closing.Do(func() { s.closeErr = s.lines.Close() })
	return s.closeErr
}

func (s *objectStream) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.readErr
	switch {
	case err == nil:
		err = errClosed
	case errors.Is(err, io.EOF):
		err = errors.New("it closed its output")
	}
	if s.skipped > 0 {
		return fmt.Errorf("%w (%d of its lines were not JSON-RPC)", err, s.skipped)
	}
	return err
}
