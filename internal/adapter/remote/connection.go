package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A dropError is the failure of a connection, which says nothing of the session.
type dropError struct{ cause error }

func (e dropError) Error() string { return e.cause.Error() }
func (e dropError) Unwrap() error { return e.cause }

var errSilent = errors.New("it has stopped answering")

// A pendingError is a [protocol.CodePending].
type pendingError string

func (e pendingError) Error() string { return string(e) }

// A connection is one run of the command.
type connection struct {
	lines  *wire.Lines
	client *jrpc2.Client
	ctx    context.Context // its cause is the first failure
	fail   context.CancelCauseFunc
	close  func()
}

func newConnection(s stream) *connection {
	c := &connection{lines: wire.NewLines(s)}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	c.close = sync.OnceFunc(func() {
		c.fail(errors.New("it was closed"))
		_ = s.Close() // How the command ends is of no use now.
	})
	c.client = jrpc2.NewClient(c, nil)
	return c
}

func (c *connection) failure() error { return context.Cause(c.ctx) }

// Recv passes over whatever a login shell prints.
func (c *connection) Recv() ([]byte, error) {
	for {
		line, err := c.lines.Recv()
		if errors.Is(err, io.EOF) {
			c.fail(errors.New("it has ended"))
		} else if err != nil {
			c.fail(err)
		}
		if bytes.Contains(line[:min(len(line), 64)], []byte(`,"method":"`)) {
			err = fmt.Errorf("%w: the command repeats what it is sent; give it no terminal, as ssh -t would", wire.ErrProtocol)
			c.fail(err)
		}
		if err != nil || line[0] == '{' && json.Valid(line) {
			return line, err
		}
	}
}

// Send leaves a failure to Recv, which has the command's last words.
func (c *connection) Send(message []byte) error {
	_ = c.lines.Send(message)
	return nil
}

// Close is for the client, which calls it under a lock.
func (c *connection) Close() error {
	c.fail(errors.New("it sent something that is no answer"))
	return nil
}

// call fails with a dropError or a pendingError unless the far side has had its last word.
func (c *connection) call(ctx context.Context, limit time.Duration, method string, params, result any) error {
	defer time.AfterFunc(limit, func() { c.fail(errSilent); c.close() }).Stop()
	type answer struct {
		response *jrpc2.Response
		err      error
	}
	answered := make(chan answer, 1)
	go func() { // A write to a dead link heeds no context.
		response, err := c.client.Call(ctx, method, params)
		answered <- answer{response, err}
	}()
	var a answer
	select {
	case a = <-answered:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if a.err != nil {
		return cmp.Or(context.Cause(ctx), c.explain(a.err))
	}
	if result != nil {
		if err := a.response.UnmarshalResult(result); err != nil {
			return fmt.Errorf("%w: the answer to %s is malformed: %w", wire.ErrProtocol, method, err)
		}
	}
	return nil
}

func (c *connection) explain(err error) error {
	failure, answered := errors.AsType[*jrpc2.Error](err)
	var refusal driver.Error
	switch {
	case answered && failure.Code == protocol.CodePending:
		return pendingError(failure.Message)
	case answered && failure.Code == protocol.CodeLost:
		return fmt.Errorf("%w: %s", driver.ErrLost, failure.Message)
	case answered && failure.Code == protocol.CodeRefused && json.Unmarshal(failure.Data, &refusal) == nil:
		return &refusal
	case errors.Is(c.failure(), wire.ErrProtocol):
		return c.failure()
	case c.failure() != nil:
		return dropError{c.failure()}
	}
	return fmt.Errorf("%w: the far side answered with %w", wire.ErrProtocol, err)
}
