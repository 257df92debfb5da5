package door

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestATurnInDshsWords(t *testing.T) {
	c := start(t, func(_ context.Context, text string, emit func(seam.Event)) seam.Outcome {
		for _, event := range []seam.Event{
			{Type: seam.EventThought, Text: "Hm."},
			{Type: seam.EventText, ID: "a", Text: "Looking."},
			{Type: seam.EventToolCall, ID: "c1", Tool: &seam.ToolCall{Name: "sh", Title: "ls"}},
			{Type: seam.EventApproval, Approval: &seam.Approval{Tool: "sh", Action: "ls"}},
			{Type: seam.EventToolResult, ID: "c1", Text: "no", Tool: &seam.ToolCall{Failed: true}},
			{Type: seam.EventPlan, Plan: []seam.PlanStep{{Text: "Answer", Status: "pending"}}},
			{Type: seam.EventNotice, Text: "Retrying."},
			{Type: seam.EventText, ID: "b", Text: "Aside."},
			{Type: seam.EventText, ID: "c", Text: text},
			{Type: seam.EventUsage, Usage: &seam.Usage{InputTokens: new(int64(100)), CachedInputTokens: new(int64(40)), OutputTokens: new(int64(7))}},
		} {
			emit(event)
		}
		return completed
	})
	receipt := c.ok("session/prompt", object{"sessionId": "s", "contentBlocks": []object{
		{"type": "text", "text": "one"}, {"type": "image", "data": []byte("GIF89a")}, {"type": "text", "text": "two"},
	}})
	c.ok("session/wait", object{"sessionId": "s"})

	c.equal("events", c.kinds(), strings.Fields(`agent/inbox/spliced running turn/start user/message
		step/start assistant/chunk assistant/chunk assistant/message tool/call gateway/approval tool/result todo/write gateway/notice step/end
		step/start assistant/chunk assistant/message step/end
		step/start assistant/chunk assistant/message step/end turn/end idle`))
	id := c.values("user/message", "id")[0]
	c.equal("receipt", receipt, `{"messageId":`+id+`}`)
	c.equal("the inbox names it", strings.Contains(c.values("agent/inbox/spliced", "inserted")[0], id), true)
	c.equal("messages", c.values("assistant/message", "message.content"), []string{
		`[{"text":"Looking.","type":"text"},{"arguments":"{\"description\":\"ls\"}","id":"c1","name":"sh","type":"tool-call"}]`,
		`[{"text":"Aside.","type":"text"}]`,
		`[{"text":"one\n\ntwo [image]","type":"text"}]`,
	})
	c.equal("streams", c.values("assistant/message", "stream"), "[[] [] []]")
	c.equal("usage", c.values("assistant/message", "usage"), `[{"cacheReadTokens":40,"inputTokens":60,"outputTokens":7}]`)
	c.equal("result", c.values("tool/result", "message.content"), `[[{"content":[{"text":"no","type":"text"}],"isError":true,"toolCallId":"c1","type":"tool-result"}]]`)
	c.equal("plan", c.values("todo/write", "todos"), `[[{"content":"Answer","status":"pending"}]]`)
	c.equal("reason", c.values("turn/end", "reason"), `[{"kind":"completed"}]`)
}

func TestEndings(t *testing.T) {
	endings := map[string]seam.Outcome{
		`{"kind":"max-tokens"}`:                       {StopReason: seam.MaxTokens},
		`{"kind":"aborted","reason":{"kind":"user"}}`: {StopReason: seam.Aborted},
		`"code":"CONTENT_FILTER"`:                     {StopReason: seam.Refusal, Diagnostic: "The cause."},
		`"code":"AUTH"`:                               {StopReason: seam.Errored, Failure: seam.FailureAuth, Diagnostic: "The cause."},
		`"code":"RATE_LIMIT"`:                         {StopReason: seam.Errored, Failure: seam.FailureRateLimit, Diagnostic: "The cause."},
	}
	c := start(t, func(_ context.Context, text string, emit func(seam.Event)) seam.Outcome {
		emit(seam.Event{Type: seam.EventText, Text: "So far"})
		return endings[text]
	})
	for want, outcome := range endings {
		c.run(prompt("s", want))
		reason, message := c.values("turn/end", "reason")[0], c.values("assistant/message", "message.content")[0]
		if !strings.Contains(reason, want) || !strings.Contains(reason, outcome.Diagnostic) ||
			!strings.Contains(message, "So far") || !strings.Contains(message, outcome.Diagnostic) {
			t.Errorf("%+v ended with %s after %s", outcome, reason, message)
		}
	}
}

func TestInitializeChoosesTheRoute(t *testing.T) {
	c := connect(t, seam.Request{Provider: "able", Model: "preset"}, echo)
	for i, test := range []struct {
		params object
		want   string
	}{
		{object{"provider": "deepseek-official", "model": dshModel}, "preset  0"},
		{object{"provider": "deepseek-official", "model": "chosen"}, "chosen  0"},
		{object{"provider": "able", "model": noModel}, "preset  0"},
		{object{"provider": "able", "model": dshModel, "reasoningEffort": "high", "maxTokens": 9}, dshModel + " high 9"},
	} {
		c.ok("initialize", test.params)
		c.run(prompt(fmt.Sprint(i), "hello"))
		spec := c.able.spec.Load()
		c.equal(fmt.Sprint(test.params), fmt.Sprintf("%s %s %d", spec.Model, spec.Effort, spec.MaxOutputTokens), test.want)
	}
}

func TestWhatAProviderLacksIsRefused(t *testing.T) {
	c := connect(t, seam.Request{Provider: "able"}, echo)
	for key, value := range (object{"model": "chosen", "reasoningEffort": "high", "maxTokens": 9}) {
		c.ok("initialize", object{"provider": "plain", key: value})
		c.run(prompt(key, "hello"))
		c.equal(key, c.values("turn/end", "reason.error.code"), `["UNSUPPORTED_CAPABILITY"]`)
	}
	c.equal("a runtime was started", c.plain.spec.Load() != nil || c.able.spec.Load() != nil, false)
}

func TestPromptsQueueInWireOrder(t *testing.T) {
	running, release := make(chan struct{}), make(chan struct{})
	c := start(t, func(ctx context.Context, text string, emit func(seam.Event)) seam.Outcome {
		if text == "hold" {
			close(running)
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return echo(ctx, text, emit)
	})
	want := []string{`[{"text":"hold","type":"text"}]`}
	c.ok("session/prompt", prompt("s", "hold"))
	for !slices.Contains(c.kinds(), "user/message") {
		c.read()
	}
	<-running
	for i := range maxQueued {
		c.send("session/prompt", prompt("s", fmt.Sprint(i)))
		want = append(want, fmt.Sprintf(`[{"text":"%d","type":"text"}]`, i))
	}
	c.equal("past the limit", c.call("session/prompt", prompt("s", "more")).Error.Code, -32603)
	c.run(prompt("other", "meanwhile"))
	c.equal("another session", c.values("turn/end", "reason.kind"), `["completed"]`)

	c.seen = nil
	close(release)
	c.ok("session/wait", object{"sessionId": "s"})
	c.equal("answers", c.values("assistant/message", "message.content"), want)
	c.equal("the first idle", slices.Index(c.kinds(), "idle"), len(c.seen)-1)
}

func TestWaitIncludesChildren(t *testing.T) {
	release := make(chan struct{})
	var c *client
	c = start(t, func(ctx context.Context, text string, emit func(seam.Event)) seam.Outcome {
		if text == "delegate" {
			if _, err := c.caller.Load().Start(ctx, seam.Request{Provider: "plain", Prompt: "work"}); err != nil {
				t.Error(err)
			}
		} else {
			<-release
		}
		return echo(ctx, text, emit)
	})
	c.ok("session/prompt", prompt("s", "delegate"))
	for !slices.Contains(c.kinds(), "idle") {
		c.read()
	}
	c.equal("live children when idle", c.plain.live.Load(), 1)
	time.AfterFunc(100*time.Millisecond, func() { close(release) }) // Time for a wait that is wrong to answer.
	c.ok("session/wait", object{"sessionId": "s"})
	c.equal("live children after the wait", c.plain.live.Load(), 0)
}

func TestWorkingDirectory(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	c := connect(t, seam.Request{Provider: "able"}, echo)
	inner := filepath.Join(base, "inner")
	c.must(errors.Join(err, os.Mkdir(inner, 0o700)))
	c.ok("initialize", object{"cwd": base})
	c.equal("get", c.ok("session/working-directory/get", object{"sessionId": "s"}), fmt.Sprintf(`{"cwd":%q}`, base))
	c.equal("set", c.ok("session/working-directory/set", object{"sessionId": "s", "path": "inner"}), fmt.Sprintf(`{"cwd":%q}`, inner))
	c.run(prompt("s", "hello"))
	c.equal("workspace", c.able.spec.Load().Workspace, inner)
	c.ok("session/working-directory/set", object{"sessionId": "s", "path": inner})
	c.equal("a late move", c.call("session/working-directory/set", object{"sessionId": "s", "path": base}).Error.Code, -32602)
}

func TestBadInputLeavesTheDoorUsable(t *testing.T) {
	c := connect(t, seam.Request{}, echo)
	refused := func(f frame, code int, cause string) {
		t.Helper()
		if f.Error.Code != code || !strings.Contains(f.Error.Message, cause) {
			t.Errorf("got %+v, want %d with %q", f.Error, code, cause)
		}
	}
	for line, code := range map[string]int{`{"id":`: -32700, `[]`: -32600, `7`: -32600, `{"id":1,"method":7}`: -32600} {
		c.write(line)
		refused(c.read(), code, "")
	}
	refused(c.call("session/prompt", prompt("s", "early")), -32600, "initialize first")
	refused(c.call("session/cancel", nil), -32601, "")
	refused(c.call("initialize", []int{1}), -32602, "JSON object")
	refused(c.call("initialize", object{"provider": "deepseek-official"}), -32602, "able, plain")
	refused(c.call("initialize", object{"provider": "able", "maxTokens": 0}), -32602, "maxTokens")
	refused(c.call("initialize", object{"provider": "able", "maxTokens": 1.5}), -32602, "maxTokens")
	refused(c.call("initialize", object{"provider": "able", "cwd": filepath.Join(t.TempDir(), "gone")}), -32602, "not a directory")
	c.ok("initialize", object{"provider": "able", "unknown": true})
	refused(c.call("session/prompt", nil), -32602, "sessionId")
	refused(c.call("session/prompt", prompt("s", "")), -32602, "no text")
	refused(c.call("session/prompt", object{"sessionId": "s", "contentBlocks": []object{{"type": "audio"}}}), -32602, `"audio"`)
	refused(c.call("session/prompt", object{"sessionId": "s", "contentBlocks": []object{{"type": "image", "data": "?"}}}), -32602, "base64")
	refused(c.call("session/working-directory/set", object{"sessionId": "s"}), -32602, "path")

	c.run(prompt("s", " "))
	c.equal("a blank prompt", c.values("turn/end", "reason.error.code"), `["INVALID_REQUEST"]`)
	c.run(prompt("s", "hello"))
	c.equal("a good prompt", c.values("turn/end", "reason.kind"), `["completed"]`)
}

// The agent floods a client that has stopped reading.
func TestLeavingEndsARunningTurn(t *testing.T) {
	for name, leave := range map[string]func(*client){
		"shutdown": func(c *client) { c.equal("answer", c.ok("shutdown", nil), "{}") },
		"EOF":      func(c *client) { c.must(c.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, func(ctx context.Context, _ string, emit func(seam.Event)) seam.Outcome {
				for ctx.Err() == nil {
					emit(seam.Event{Type: seam.EventText, Text: "more "})
				}
				return seam.Outcome{StopReason: seam.Aborted}
			})
			c.send("session/prompt", prompt("s", "one"))
			c.send("session/prompt", prompt("s", "two"))
			c.send("session/wait", object{"sessionId": "s"})
			for !slices.Contains(c.kinds(), "assistant/chunk") {
				c.read()
			}
			leave(c)
			c.must(c.served())
			c.equal("live runtimes", c.able.live.Load(), 0)
		})
	}
}

func TestOverlongLineEndsTheDoorWithAnError(t *testing.T) {
	c := start(t, echo)
	_, _ = io.WriteString(c, strings.Repeat("x", wire.MaxMessage+2)) // The door leaves before the end.
	if err := c.served(); !errors.Is(err, wire.ErrProtocol) {
		t.Errorf("Serve = %v", err)
	}
}
