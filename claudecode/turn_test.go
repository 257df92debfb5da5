package claudecode_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// inOrder answers requests by their order of arrival, for scripts about retries.
func inOrder(replies ...scripted.Reply) scripted.Script {
	var n atomic.Int64
	return func(*scripted.Request) scripted.Reply { return replies[min(int(n.Add(1)), len(replies))-1] }
}

func TestEventsDescribeTheWork(t *testing.T) {
	c := newChild(t, scripted.Steps(
		scripted.Reply{Thought: "a plan", Calls: []scripted.Call{scripted.Named("Write", object{"file_path": "new.txt", "content": "a\nb\n"})}},
		scripted.Do(scripted.Named("Edit", object{"file_path": "new.txt", "old_string": "a", "new_string": "c"})),
		scripted.Do(scripted.Shell("echo out; exit 3")),
		scripted.Say("all done"),
	))
	c.spec.Permission = seam.FullAccess
	c.complete("work")

	var got []string
	for _, event := range c.eventsOf(seam.EventToolResult) {
		got = append(got, fmt.Sprintf("%s %s %v %v", event.Tool.Kind, event.Tool.Title, event.Tool.Failed, event.Tool.Diffs))
	}
	path := c.Path("new.txt")
	want := []string{
		"edit new.txt false [{" + path + " @@ -0,0 +1,2 @@\n+a\n+b\n}]",
		"edit new.txt false [{" + path + " @@ -1,2 +1,2 @@\n-a\n+c\n b\n}]",
		"shell echo out; exit 3 true []",
	}
	if !slices.Equal(got, want) {
		t.Errorf("results = %q, want %q", got, want)
	}
	if c.answer() != "all done" || len(c.eventsOf(seam.EventThought)) == 0 || len(c.eventsOf(seam.EventToolCall)) != 3 {
		t.Errorf("events = %+v", c.events)
	}
	if first := c.eventsOf(seam.EventUsage)[0].Usage; *first.InputTokens != 100 || *first.OutputTokens != 20 {
		t.Error("the first response was not counted as it ended")
	}
	usage := c.spent().Usage
	if *usage.InputTokens != 400 || *usage.CachedInputTokens != 160 || *usage.OutputTokens != 80 {
		t.Errorf("tokens = %d in, %d cached, %d out", *usage.InputTokens, *usage.CachedInputTokens, *usage.OutputTokens)
	}
	saved, _ := filepath.Glob(filepath.Join(c.Home, ".claude/projects/*/*.jsonl"))
	if reopen := c.eventsOf(seam.EventSession)[0].Conversation.Reopen; len(saved) > 0 || reopen != nil {
		t.Errorf("without Persist: saved %q, reopen %q", saved, reopen)
	}
}

func TestAnswerIsWholeAndSaidOnce(t *testing.T) {
	cut := scripted.Reply{Text: "lost words", Ending: scripted.Disconnected}
	for name, test := range map[string]struct {
		replies []scripted.Reply
		env     []string
	}{
		"continued":       {replies: []scripted.Reply{scripted.OutputLimit("one "), scripted.OutputLimit("two "), scripted.Say("three")}},
		"retried":         {[]scripted.Reply{scripted.OutputLimit("one two "), cut, scripted.Say("three")}, []string{"CLAUDE_CODE_MAX_RETRIES=1"}},
		"without streams": {[]scripted.Reply{scripted.Fail(404, "no streams"), scripted.Say("one two three")}, []string{"CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK="}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChild(t, inOrder(test.replies...))
			c.setenv(test.env...)
			if c.complete("count"); c.answer() != "one two three" {
				t.Errorf("answer = %q", c.answer())
			}
		})
	}
}

func TestFailuresAreClassified(t *testing.T) {
	for name, test := range map[string]struct {
		reply   scripted.Reply
		env     []string
		stop    seam.StopReason
		failure seam.Failure
		says    string
	}{
		"no login":      {env: []string{"ANTHROPIC_API_KEY="}, stop: seam.Errored, failure: seam.FailureAuth, says: "Not logged in. Log in with"},
		"no credit":     {reply: scripted.Fail(400, "Your credit balance is too low"), stop: seam.Errored, failure: seam.FailureRateLimit, says: "balance"},
		"unknown model": {reply: scripted.Fail(404, "no such model"), stop: seam.Errored, failure: seam.FailureModel, says: "selected model"},
		"output limit":  {reply: scripted.OutputLimit(""), stop: seam.MaxTokens, says: "output tokens"},
		"refusal":       {reply: scripted.Refuse(""), stop: seam.Refusal},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChild(t, scripted.Steps(test.reply))
			c.setenv(test.env...)
			got := c.turn(c.ctx, message("hello"))
			if got.StopReason != test.stop || got.Failure != test.failure || !strings.Contains(got.Diagnostic, test.says) {
				t.Errorf("outcome = %+v", got)
			}
			if c.answer() != "" {
				t.Errorf("the error passed for an answer: %q", c.answer())
			}
			for _, request := range c.Model.Requests() {
				if chosen := c.eventsOf(seam.EventSession)[0].Conversation.Model; request.Model != chosen {
					t.Errorf("fell back from %s to %s", chosen, request.Model)
				}
			}
		})
	}
}

func TestRetriesAreBoundedAndAnnounced(t *testing.T) {
	c := newChild(t, inOrder(scripted.Fail(500, "oops"), scripted.Say("fine")))
	c.setenv("CLAUDE_CODE_MAX_RETRIES=")
	if c.complete("hello"); !strings.Contains(c.notices(), "(HTTP 500); retry 1 of 4") {
		t.Errorf("notices = %q", c.notices())
	}
}

func TestStructuredAnswerIsLeftToTheSeam(t *testing.T) {
	const (
		plain  = `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","properties":{"pair":{"type":"array"}},"required":["pair"]}`
		modern = `{"type":"object","properties":{"pair":{"prefixItems":[{"type":"string"}],"items":false}},"unevaluatedProperties":false}`
	)
	huge := `{"type":"object","description":"` + strings.Repeat("pair ", 40<<10) + `"}`
	for name, test := range map[string]struct {
		schema string
		reply  scripted.Reply
	}{
		"invalid":          {plain, scripted.Answer(`{"other":1}`)},
		"text":             {plain, scripted.Say("prose")},
		"unknown keywords": {modern, scripted.Answer(`{"pair":["a"]}`)},
		"huge":             {huge, scripted.Answer(`{"pair":["a"]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChild(t, scripted.Steps(test.reply))
			c.spec.Schema = json.RawMessage(test.schema)
			for turn := 1; turn <= 2; turn++ {
				got := c.turn(c.ctx, message("answer"))
				if got.StopReason != seam.Completed || string(got.Structured) != test.reply.Structured || c.answer() != test.reply.Text {
					t.Errorf("outcome = %+v, answer = %q", got, c.answer())
				}
				if n := len(c.Model.Requests()); n != turn {
					t.Errorf("%d requests in %d turns", n, turn)
				}
			}
			if first := c.Model.Requests()[0]; !strings.Contains(string(first.Schema), "pair") && !first.Contains(test.schema) {
				t.Error("the model was not shown the schema")
			}
		})
	}
}

func TestResumeKeepsHistoryModelAndCountsOnlyNewCost(t *testing.T) {
	c := newChild(t, scripted.Steps(scripted.Say("noted")))
	c.spec.Persist, c.spec.Model = true, "sonnet"
	first := c.complete("remember walnut")
	cost := *c.spent().Usage.CostUSD
	c.spec.Resume = c.eventsOf(seam.EventSession)[0].Conversation
	expect.NoError(t, c.session.Close())

	c.setenv("ANTHROPIC_DEFAULT_SONNET_MODEL=newer", "CLAUDE_CODE_EFFORT_LEVEL=low")
	expect.NoError(t, c.open())
	second := c.complete("what was it?")
	if !second.Contains("remember walnut") || second.Model != first.Model || second.Effort != first.Effort {
		t.Errorf("resumed with %s at %s, began with %s at %s", second.Model, second.Effort, first.Model, first.Effort)
	}
	if usage := c.spent().Usage; cost == 0 || math.Abs(*usage.CostUSD-cost) > 1e-9 || *usage.InputTokens != 100 {
		t.Errorf("second turn: $%v for %d tokens; first: $%v", *usage.CostUSD, *usage.InputTokens, cost)
	}

	c.spec.Resume = &seam.Conversation{ID: uuid.NewString()}
	if err := c.open(); err == nil || !strings.Contains(err.Error(), "No conversation found") {
		t.Errorf("resuming a lost conversation: %v", err)
	}
}

func TestGuessedCostIsUnknown(t *testing.T) {
	c := newChild(t, scripted.Steps(scripted.Say("hi")))
	c.spec.Model = "made-up"
	c.complete("hello")
	if usage := c.spent().Usage; usage.CostUSD != nil || *usage.OutputTokens != 20 {
		t.Errorf("usage = %+v", usage)
	}
}

func TestLateSteerIsPartOfTheTurn(t *testing.T) {
	release := make(chan struct{})
	c := newChild(t, scripted.Steps(scripted.Reply{Text: "first", Hold: release}, scripted.Say("second")))
	expect.NoError(t, c.open())
	steer := message("one more thing")
	go func() {
		defer close(release)
		if _, err := c.Model.Wait(c.ctx, nil); err != nil || c.session.(seam.Steerer).Steer(c.ctx, steer) != nil {
			t.Error("could not steer")
		}
	}()
	last := c.complete("begin")
	if taken := c.eventsOf(seam.EventMessage); len(taken) != 2 || taken[1].ID != steer.ID || !last.Contains(steer.Text) || c.answer() != "second" {
		t.Errorf("took %+v and answered %q", taken, c.answer())
	}
	if c.session.(seam.Steerer).Steer(c.ctx, message("too late")) == nil {
		t.Error("an idle session took a steer")
	}
}

func TestInterruptEndsTheCommandAndWithdrawsASteer(t *testing.T) {
	c := newChild(t, inOrder(scripted.Do(scripted.Shell("sleep 987")), scripted.Say("back")))
	c.spec.Permission = seam.WorkspaceWrite
	expect.NoError(t, c.open())
	steer := message("withdrawn words")
	ctx, interrupt := context.WithCancel(c.ctx)
	go func() {
		defer interrupt()
		if _, err := c.WaitRunning(c.ctx, "sleep 987"); err != nil || c.session.(seam.Steerer).Steer(c.ctx, steer) != nil {
			t.Error("could not steer")
		}
	}()
	if got := c.turn(ctx, message("begin")); got.StopReason != seam.Aborted || len(c.eventsOf(seam.EventMessage)) != 1 {
		t.Fatalf("outcome = %+v after %+v", got, c.eventsOf(seam.EventMessage))
	}
	expect.NoError(t, c.WaitGone(c.ctx, "sleep 987"))
	c.turn(c.ctx, steer)
	requests := c.Model.Requests()
	if n := strings.Count(string(requests[1].Body), steer.Text); n != 1 || len(requests) != 2 {
		t.Errorf("the steer stands %d times in the second of %d requests", n, len(requests))
	}
}

// The delays only spread the interrupts over a turn's first moments: any timing must pass.
func TestInterruptAtAnyInstant(t *testing.T) {
	c := newChild(t, func(r *scripted.Request) scripted.Reply {
		if r.Contains("<finish>") {
			return scripted.Say("finished")
		}
		return scripted.Hang("partial")
	})
	expect.NoError(t, c.open())
	var steering sync.WaitGroup
	reported := map[string]bool{}
	for i := range 40 {
		prompt, steer := fmt.Sprintf("<prompt %d>", i), fmt.Sprintf("<steer %d>", i)
		reported[prompt], reported[steer] = false, false
		c.onEvent = func(event seam.Event) {
			if event.Type == seam.EventMessage {
				reported[event.ID] = true
				if event.ID == prompt && i%2 == 0 {
					steering.Go(func() { _ = c.session.(seam.Steerer).Steer(c.ctx, seam.Message{ID: steer, Text: steer}) })
				}
			}
		}
		ctx, cancel := context.WithTimeout(c.ctx, time.Duration(i*i)*40*time.Microsecond)
		got := c.turn(ctx, seam.Message{ID: prompt, Text: prompt})
		cancel()
		steering.Wait()
		if got.StopReason != seam.Aborted {
			t.Fatalf("turn %d ended with %+v", i, got)
		}
	}
	c.onEvent = nil
	last := c.complete("<finish>")
	for text, taken := range reported {
		if last.Contains(text) != taken {
			t.Errorf("%s: reported as taken = %v, but in the history = %v", text, taken, !taken)
		}
	}
}

func TestGatewayToolsAreTunnelled(t *testing.T) {
	c := newChild(t, inOrder(
		scripted.Do(scripted.Named("echo", object{"word": "walnut"})), scripted.Say("done"), scripted.Do(scripted.Named("block", object{})),
	))
	ctx, interrupt := context.WithCancel(c.ctx)
	defer interrupt()
	cancelled := make(chan struct{})
	anything := json.RawMessage(`{"type":"object"}`)
	c.spec.Filter.Allow = []string{}
	c.setenv("MCP_TOOL_TIMEOUT=1000", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=1000", "CLAUDE_CODE_SDK_MCP_TOOL_IDLE_TIMEOUT=1000")
	c.spec.Tools = []seam.Tool{
		{Name: "echo", InputSchema: anything, Call: func(_ context.Context, arguments json.RawMessage, _ func(string)) seam.ToolResult {
			time.Sleep(2 * time.Second) // Longer than the user's time limits.
			return seam.ToolResult{Text: string(arguments)}
		}},
		{Name: "block", InputSchema: anything, Call: func(ctx context.Context, _ json.RawMessage, _ func(string)) seam.ToolResult {
			interrupt()
			<-ctx.Done()
			close(cancelled)
			return seam.ToolResult{}
		}},
	}
	last := c.complete("echo")
	if !strings.Contains(last.LastResult(), "walnut") || len(last.Tools) != 2 || len(c.asked) > 0 {
		t.Errorf("result %q, tools %v, asked %v", last.LastResult(), last.Tools, c.asked)
	}
	if got := c.turn(ctx, message("block")); got.StopReason != seam.Aborted {
		t.Errorf("outcome = %+v", got)
	}
	select {
	case <-cancelled:
	case <-c.ctx.Done():
		t.Error("the interrupt did not reach the tool")
	}
}
