package inprocess

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const longTask = "Read the file again and again."

var stepTaken = regexp.MustCompile(`Step (\d+)\.`)

// counting takes steps, and knows how far it is only from what it is sent. Without its task it gives up.
func counting(steps int) scripted.Script {
	return func(r *scripted.Request) scripted.Reply {
		last := 0
		for _, found := range stepTaken.FindAllSubmatch(r.Body, -1) {
			n, _ := strconv.Atoi(string(found[1]))
			last = max(last, n)
		}
		switch {
		case len(r.Tools) == 0:
			return scripted.Say(fmt.Sprintf("I got to Step %d.", last))
		case r.Messages[0].Text != longTask:
			return scripted.Refuse("What was the task?")
		case last == steps:
			return done
		}
		return scripted.Reply{Text: fmt.Sprintf("Step %d.", last+1), Calls: []scripted.Call{scripted.ViewImage("page")}}
	}
}

func newReader(t *testing.T, pageSize int, script scripted.Script) *rig {
	r := newRig(t, elsewhere, script)
	r.must(r.WriteFile("page", strings.Repeat(strings.Repeat("x", 99)+"\n", pageSize/100)))
	return r
}

func TestThreeHundredStepsFitAWindowOf32000Tokens(t *testing.T) {
	r := newReader(t, 1500, scripted.Window(32_000, counting(300)))
	result := r.start(seam.Request{Prompt: longTask})
	expect.Equal(t, "the ending", string(result.StopReason)+" "+result.Output+result.Diagnostic, "completed Done.")
	calls := 0
	for event, err := range r.caller.Events(t.Context(), result.ID, 0, false) {
		if r.must(err); event.Type == seam.EventToolCall {
			calls++
		}
	}
	expect.Equal(t, "the steps", calls, 300)
	if n := strings.Count(r.notices(result.ID), "was compacted"); n < 4 || n > 8 {
		t.Errorf("it was compacted %d times, want 4 to 8", n)
	}
	r.holds(result.ID)
}

// A summary follows the task, and both are the user's messages.
func TestACompactionSuitsATemplateWhoseRolesMustAlternate(t *testing.T) {
	r := newReader(t, 5000, scripted.Window(8000, func(request *scripted.Request) scripted.Reply {
		var body struct{ Messages []message }
		if err := json.Unmarshal(request.Body, &body); err != nil {
			return scripted.Fail(400, err.Error())
		}
		counted := slices.DeleteFunc(body.Messages[1:], func(m message) bool { return m.Role == "tool" || len(m.Calls) > 0 })
		for i, m := range counted {
			if (m.Role == "user") != (i%2 == 0) {
				return scripted.Fail(500, "After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results.")
			}
		}
		return counting(12)(request)
	}))
	result := r.start(seam.Request{Prompt: longTask})
	expect.Equal(t, "the ending", string(result.StopReason)+" "+result.Output+result.Diagnostic, "completed Done.")
	expect.Contains(t, r.notices(result.ID), "was compacted")
}

func TestAForkOntoASmallerWindowIsReadInParts(t *testing.T) {
	r := newReader(t, 10_000, func(request *scripted.Request) scripted.Reply {
		if request.Model == "small" {
			return scripted.Window(8000, counting(20))(request)
		}
		return counting(20)(request)
	})
	result := r.start(seam.Request{Fork: r.start(seam.Request{Prompt: longTask}).ID, Model: "small", Prompt: "Finish."})
	expect.Equal(t, "the ending", string(result.StopReason)+" "+result.Output+result.Diagnostic, "completed Done.")
	expect.Equal(t, "the last message", r.last().Prompt(), "Finish.")
	expect.Equal(t, "whether the summary got to the end", r.last().Said(scripted.User, "I got to Step 20."), true)
}

func TestAResponseThatMeetsTheEndOfTheWindowIsAskedForAgain(t *testing.T) {
	answer := strings.Repeat("All is well. ", 600)
	r := newReader(t, 5000, scripted.Window(8000, func(request *scripted.Request) scripted.Reply {
		reply := counting(4)(request)
		if reply.Text == done.Text && !request.Contains("More.") {
			reply.Text = answer
		}
		return reply
	}))
	result := r.start(seam.Request{Prompt: longTask})
	expect.Equal(t, "whether the answer is whole", result.StopReason == seam.Completed && result.Output == answer, true)
	expect.Contains(t, r.notices(result.ID), "ran into the end", "was compacted")
	r.holds(result.ID)
}

func TestAMessageThatIsTooLongDoesNotStay(t *testing.T) {
	long := strings.Repeat("long ", 40_000)
	r := newReader(t, 5000, scripted.Window(32_000, counting(3)))
	id := r.start(seam.Request{Prompt: longTask}).ID
	before := r.conversation(r.last())
	expect.Equal(t, "the failure", r.resume(id, long).Failure, seam.FailureContext)
	expect.Contains(t, r.notices(id), "A message of 200000 bytes")
	expect.Equal(t, "the next ending", r.resume(id, "Go on.").StopReason, seam.Completed)
	expect.Equal(t, "whether all else is as it was", strings.HasPrefix(r.conversation(r.last()), before), true)
	r.holds(id)
}

// An earlier release left such a message in the transcript, with no word of its refusal.
func TestAStoredMessageThatIsTooLongGivesWay(t *testing.T) {
	r := newRig(t, elsewhere, func(request *scripted.Request) scripted.Reply {
		if !request.Contains("More.") {
			return scripted.Fail(401, "No.")
		}
		return scripted.Window(32_000, scripted.Steps(done))(request)
	})
	id := r.start(seam.Request{Prompt: strings.Repeat("long ", 40_000)}).ID
	expect.Equal(t, "the ending", r.resume(id, "More.").StopReason, seam.Completed)
	expect.Equal(t, "the messages", len(r.last().Messages), 1)
}

func TestASummaryThatFailsLosesNothing(t *testing.T) {
	var paid atomic.Bool
	r := newReader(t, 10_000, scripted.Window(8000, func(request *scripted.Request) scripted.Reply {
		if len(request.Tools) == 0 && !paid.Load() {
			return scripted.Fail(402, "Pay.")
		}
		return counting(5)(request)
	}))
	result := r.start(seam.Request{Prompt: longTask})
	expect.Equal(t, "the failure", result.Failure, seam.FailureRateLimit)
	paid.Store(true)
	expect.Equal(t, "the output", r.resume(result.ID, "Go on.").Output, "Done.")
}

func TestAPersonCanCompact(t *testing.T) {
	r := newReader(t, 5000, counting(3))
	options := seam.ChatOptions{Request: seam.Request{Provider: "spawn", Workspace: r.Workspace}}
	chat, err := r.service.NewChat(t.Context(), "test", options)
	r.must(err)
	play := func(how func(context.Context, seam.Message, func(seam.Event)) (seam.Result, error), text string) {
		result, err := how(t.Context(), seam.Message{Text: text}, func(seam.Event) {})
		r.must(err)
		expect.Equal(t, "the ending of "+text, result.StopReason, seam.Completed)
	}
	play(chat.RunCommand, "/compact")
	expect.Equal(t, "the requests for an empty conversation", len(r.Model.Requests()), 0)
	play(chat.Prompt, longTask)
	play(chat.RunCommand, "/compact")
	play(chat.Prompt, "Go on.")
	live := r.conversation(r.last())
	expect.Contains(t, live, longTask, "I got to Step 3.")
	expect.Equal(t, "whether the command or a result is left", strings.Contains(live, "/compact") || strings.Contains(live, "xxx"), false)
	r.must(chat.Close())

	chat, err = r.service.ResumeChat(t.Context(), "test", chat.ID(), options)
	r.must(err)
	play(chat.Prompt, "More.")
	expect.Contains(t, r.conversation(r.last()), live)
	r.must(chat.Close())
}
