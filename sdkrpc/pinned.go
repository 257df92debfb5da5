package sdkrpc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/capture"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// recordGrace is how long an interrupt waits for dsh to record the turn's
// message, which would otherwise be missing from the conversation.
const recordGrace = time.Second

// A pinnedSession is one process of the pinned dsh, and the plugin's one agent.
// Its own fields are fixed once it is open.
type pinnedSession struct {
	session
	spec    driver.Spec
	bounds  sandbox.Bounds
	box     commandSandbox
	denied  []string         // the native tools that the filter took away
	capture *capture.Capture // nil without a schema
	route   route
	model   modelInfo
}

var errNoTurn = errors.New("no turn is running")

func (s *pinnedSession) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	t := s.begin(ctx, message.ID, emit)
	defer s.finish(t)

	// Giving up on this call could leave a turn running that nobody watches.
	switch refusal, err := s.send(context.WithoutCancel(ctx), "session/prompt", message, t); {
	case err != nil:
		return driver.Outcome{}, err
	case refusal != "":
		return driver.Failed(driver.FailureModel, "%s", refusal), nil
	}
	_ = s.await(ctx, t, func() bool { return t.idle || t.gaveUp != nil }) // What follows sees either failure.
	if !s.holds(func() bool { return t.idle }) {
		if err := s.interrupt(t); err != nil {
			return driver.Outcome{}, err
		}
	}
	s.markEnd(t)
	outcome := s.conclude(t)
	if s.capture != nil {
		outcome.Structured = s.capture.Take()
	}
	return outcome, nil
}

// interrupt ends t and its commands. If dsh ignores it, the seam closes the session.
func (s *pinnedSession) interrupt(t *turn) error {
	ctx := context.WithoutCancel(t.ctx)
	briefly, cancel := context.WithTimeout(ctx, recordGrace)
	defer cancel()
	_ = s.await(briefly, t, func() bool { return t.recorded || t.idle })
	if err := s.conn.Call(ctx, "session/cancel", nil, nil); err != nil {
		return err
	}
	return s.await(ctx, t, func() bool { return t.idle })
}

func (s *pinnedSession) Steer(ctx context.Context, message driver.Message) error {
	s.mu.Lock()
	t := s.turn
	if t != nil {
		t.steers[message.ID] = true
	}
	s.mu.Unlock()
	if t == nil {
		return errNoTurn
	}
	refusal, err := s.send(ctx, "session/steer", message, t)
	if refusal != "" {
		return errors.New(refusal)
	}
	return err
}

// send hands dsh a message for t. After a refusal the session is as it was.
func (s *pinnedSession) send(ctx context.Context, method string, message driver.Message, t *turn) (refusal string, err error) {
	// dsh would keep the picture, and fail every later request over it.
	if len(message.Images) > 0 && !slices.Contains(s.model.InputModalities, "image") {
		return "dsh's model " + s.route.Model + " takes no images. Send the message without them, or choose a model " +
			"whose inputModalities in dsh's settings.yaml include image.", nil
	}
	err = s.conn.Call(ctx, method, object{"turnId": t.messageID, "messageId": message.ID, "text": message.Text, "images": message.Images}, nil)
	if refused, ok := errors.AsType[*wire.Error](err); ok {
		return "dsh refused the message: " + refused.Message, nil
	}
	return "", err
}

func (s *pinnedSession) Close() error { return s.conn.Close() }
