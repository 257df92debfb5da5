package acp

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Outcomes of a steer.
const (
	steerInjected = "injected"
	steerIdle     = "promptRequired"
)

var errNotSteered = errors.New("the turn did not take the message")

// Steer keeps trying while the agent is idle, which it still is for a moment
// after it has been sent the turn's prompt.
func (s *session) Steer(ctx context.Context, message driver.Message) error {
	return backoff.Retry(func() error {
		switch outcome, err := s.offer(ctx, message); {
		case err != nil, outcome == steerInjected:
			return backoff.Permanent(err)
		case outcome == steerIdle:
			return errNotSteered
		}
		return backoff.Permanent(errNotSteered)
	}, backoff.WithContext(backoff.NewConstantBackOff(repeatInterval), ctx))
}

func (s *session) offer(ctx context.Context, message driver.Message) (outcome string, err error) {
	s.steering.Lock()
	defer s.steering.Unlock()
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t == nil || t.ctx.Err() != nil {
		return "", errNotSteered
	}
	request := s.request("", message)
	request.Meta.Steering.IdleBehavior = steerIdle // Otherwise an idle agent starts a turn of its own.

	// The answer counts even after the turn, or the message would run twice. An
	// agent that withholds it is ended, as it might use the message at any time.
	answered := make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(t.ctx, func() {
		select {
		case <-answered:
		case <-time.After(steerGrace):
			_ = s.conn.Close()
		}
	})()
	var response protocol.SteerResponse
	if err = s.conn.Call(context.WithoutCancel(ctx), protocol.MethodSteer, request, &response); response.Outcome == steerInjected {
		t.emit(driver.Event{Type: driver.EventMessage, ID: message.ID})
	}
	return response.Outcome, err
}
