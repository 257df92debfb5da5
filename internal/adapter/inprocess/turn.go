package inprocess

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A turn is a session at work on one message.
type turn struct {
	*session
	emit func(driver.Event)
}

func (s *session) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	s.takeSteers() // What the last turn left, the seam sends again.
	for _, event := range s.untold {
		emit(event)
	}
	s.untold = nil
	t := turn{s, emit}
	t.hear(message)
	outcome := t.loop(ctx)
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	return outcome, nil
}

func (t turn) hear(message driver.Message) {
	t.history.add(driver.Event{Type: driver.EventMessage, Text: message.Text, Images: message.Images})
	t.emit(driver.Event{Type: driver.EventMessage, ID: message.ID})
}

// loop asks the model and does what it says, until it has no more calls to make.
func (t turn) loop(ctx context.Context) driver.Outcome {
	for step := 0; ctx.Err() == nil; step++ {
		if step == t.options.MaxSteps {
			return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: fmt.Sprintf(
				"The turn reached its limit of %d steps; split the task, or raise the provider's maxSteps.", step)}
		}
		for _, steer := range t.takeSteers() {
			t.hear(steer)
		}
		calls, outcome := t.ask(ctx)
		if outcome.Failure == driver.FailureContext && step > 0 {
			// The task did fit. The work ran out of room, and what it has done stands.
			return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: "The turn's work filled the model's context window; give a new child a narrower task."}
		}
		if outcome.StopReason != driver.Completed || len(calls) == 0 {
			return outcome
		}
		t.perform(ctx, calls)
		if t.capture != nil {
			if outcome.Structured = t.capture.Take(); outcome.Structured != nil {
				return outcome
			}
		}
	}
	return driver.Outcome{StopReason: driver.Aborted}
}

// ask streams one response into the transcript and the history.
func (t turn) ask(ctx context.Context) ([]toolCall, driver.Outcome) {
	q := question{
		model: t.model, effort: t.spec.Effort, maxTokens: t.spec.MaxOutputTokens, tools: t.tools,
		messages: t.history.messages(t.system, t.client.isDeepSeek(t.model)),
	}
	id := rand.Text()
	reply, outcome := t.client.ask(ctx, q, func(event driver.Event) {
		if event.Type == driver.EventText || event.Type == driver.EventThought {
			event.ID = id
		}
		t.emit(event)
	})
	t.history.add(driver.Event{Type: driver.EventThought, Text: reply.thought.String()})
	t.history.add(driver.Event{Type: driver.EventText, Text: reply.text.String()})
	return reply.toolCalls(), outcome
}
