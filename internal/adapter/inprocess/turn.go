package inprocess

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A turn is a session at work on one message.
type turn struct {
	*session
	// task is the id of that message.
	task string
	emit func(driver.Event)
}

func (s *session) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	outcome := s.begin(message, emit).loop(ctx)
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	return outcome, nil
}

func (s *session) begin(message driver.Message, emit func(driver.Event)) turn {
	s.takeSteers() // What the last turn left, the seam sends again.
	for _, event := range s.untold {
		emit(event)
	}
	s.untold, s.toldOfCount = nil, false
	t := turn{s, message.ID, emit}
	t.hear(message)
	return t
}

func (t turn) hear(message driver.Message) {
	t.history.add(driver.Event{Type: driver.EventMessage, ID: message.ID, Text: message.Text, Images: message.Images})
	t.emit(driver.Event{Type: driver.EventMessage, ID: message.ID})
}

// note adds an event to the history and the transcript.
func (t turn) note(event driver.Event) {
	t.history.add(event)
	t.emit(event)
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
		calls, outcome := t.respond(ctx)
		if outcome.Failure == driver.FailureContext && step > 0 {
			// The task did fit. The work ran out of room, and what it has done stands.
			return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: "The turn's work filled the model's context window, and compacting it made too little room; use a model with a larger one."}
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

// respond is ask, with the remedies for a window that still has no room.
func (t turn) respond(ctx context.Context) ([]toolCall, driver.Outcome) {
	r, outcome := t.ask(ctx)
	for outcome.Failure == driver.FailureContext && len(t.history.unanswered()) > 0 && ctx.Err() == nil {
		longest := slices.MaxFunc(t.history.unanswered(), func(a, b *step) int { return cmp.Compare(a.size(), b.size()) })
		t.note(memo{Withdrawn: longest.id}.notice(fmt.Sprintf("A message of %d bytes does not fit the model's context, so it is left out of the conversation.", len(longest.text))))
		if longest.id == t.task {
			return nil, outcome
		}
		r, outcome = t.ask(ctx)
	}
	if r.crowdedOut(t.spec.MaxOutputTokens) {
		before := t.history
		before.amend(memo{Retracted: true})
		if notice, _ := t.compaction(ctx, before, leastToCompact); notice != nil { // Otherwise the response stands, cut as it is.
			t.note(memo{Retracted: true}.notice("The response ran into the end of the model's context, so it is left out and asked for again."))
			t.note(*notice)
			r, outcome = t.ask(ctx)
		}
	}
	return r.toolCalls(), outcome
}

// aside asks a question whose answer is not the child's. Only its tokens count.
func (t turn) aside(ctx context.Context, q question) (*reply, driver.Outcome) {
	return t.client.ask(ctx, q, func(event driver.Event) {
		if event.Type != driver.EventUsage {
			event = driver.Event{Type: driver.EventProgress}
		}
		t.emit(event)
	})
}
