package codex

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestEvents(t *testing.T) {
	patch := "apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: new\n+one\n*** Delete File: old\n" +
		"*** Update File: README.md\n*** Move to: moved\n@@\n-# Scratch project\n+# Moved\n*** End Patch\nPATCH"
	b := newBench(t, seam.WorkspaceWrite,
		scripted.Reply{Thought: "Let me look.", Text: "Looking now.", Calls: []scripted.Call{scripted.Shell("cat README.md")}},
		scripted.Do(scripted.Named("update_plan", object{"plan": []object{{"step": "Edit", "status": "in_progress"}}})),
		scripted.Do(scripted.Named("send_message_to_user_async", object{"message": "Half way."})),
		scripted.Do(scripted.Shell(patch)))
	b.configure("tools.update_plan.enabled = true")
	b.write("old", "gone")
	got := b.run()

	expect.Equal(t, "messages taken", len(got.of(seam.EventMessage)), 1)
	expect.Equal(t, "text", got.texts(seam.EventText), []string{"Looking now.", "done"})
	expect.Equal(t, "thoughts", got.texts(seam.EventThought), []string{"Let me look."})
	expect.Equal(t, "notices", got.texts(seam.EventNotice), []string{"Half way."})
	expect.Equal(t, "plan", got.of(seam.EventPlan)[0].Plan, []seam.PlanStep{{Text: "Edit", Status: "in_progress"}})
	expect.Equal(t, "input tokens", got.inputTokens(), 5*int64(scripted.DefaultUsage.Input))
	expect.Equal(t, "call", *got.of(seam.EventToolCall)[0].Tool,
		seam.ToolCall{Name: toolShell, Kind: seam.GroupShell, Title: "cat README.md", Paths: []string{b.Path("README.md")}})
	results := got.of(seam.EventToolResult)
	expect.Equal(t, "output", results[0].Text, "# Scratch project\n")
	expect.Equal(t, "diffs", results[1].Tool.Diffs, []seam.FileDiff{
		{Path: b.Path("moved"), Hunks: "@@ -1 +1 @@\n-# Scratch project\n+# Moved\n"},
		{Path: b.Path("new"), Hunks: "@@ -0,0 +1,1 @@\n+one\n"},
		{Path: b.Path("old"), Hunks: "@@ -1,1 +0,0 @@\n-gone\n\\ No newline at end of file\n"},
	})
}

func TestOnlyPersistedThreadsAreSaved(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	ephemeral := b.run().of(seam.EventSession)[0].Conversation
	expect.Equal(t, "reopen", ephemeral.Reopen, nil)
	expect.Equal(t, "model", ephemeral.Model, b.lastRequest().Model)

	b.spec.Resume = ephemeral
	if _, err := New(Options{}).Open(t.Context(), b.spec); err == nil {
		t.Error("an ephemeral thread was resumed")
	}

	b.spec.Resume, b.spec.Persist = nil, true
	saved := b.run().of(seam.EventSession)[0].Conversation
	expect.Equal(t, "reopen", saved.Reopen, []string{"codex", "resume", saved.ID})
}

func TestGatewayToolsAreDirectForEveryFamily(t *testing.T) {
	for _, model := range []string{"", "gpt-5.5", "made-up"} {
		t.Run("model="+model, func(t *testing.T) {
			b := newBench(t, seam.ReadOnly, scripted.Say("first"), scripted.Do(scripted.Named("echo", object{"n": 1})))
			b.spec.Model, b.spec.Persist, b.spec.Filter.Allow = model, true, []string{}
			b.spec.Tools = []seam.Tool{{
				Name: "echo", Description: "Echoes.", InputSchema: json.RawMessage(`{"type":"object"}`),
				Call: func(_ context.Context, arguments json.RawMessage, _ func(string)) seam.ToolResult {
					return seam.ToolResult{Text: "got " + string(arguments)}
				},
			}}
			b.spec.Resume = b.run().of(seam.EventSession)[0].Conversation
			expect.Equal(t, "result", b.run().texts(seam.EventToolResult), []string{`got {"n":1}`})
			direct := func(tool scripted.Tool) bool {
				return tool.Namespace == toolNamespace && tool.Name == "echo" && tool.Description == "Echoes." && !tool.Nested
			}
			if tools := b.lastRequest().Tools; !slices.ContainsFunc(tools, direct) {
				t.Errorf("echo is not among %v", tools)
			}
		})
	}
}

func TestInterruptCancelsAGatewayTool(t *testing.T) {
	b := newBench(t, seam.ReadOnly, scripted.Do(scripted.Named("block", object{})))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	released := make(chan struct{})
	b.spec.Tools = []seam.Tool{{
		Name: "block", Description: "Blocks.", InputSchema: json.RawMessage(`{"type":"object"}`),
		Call: func(ctx context.Context, _ json.RawMessage, _ func(string)) seam.ToolResult {
			interrupt()
			<-ctx.Done()
			close(released)
			return seam.ToolResult{Text: "cancelled", IsError: true}
		},
	}}
	runTurn(ctx, b.open(), nil).expect(t, seam.Aborted, "")
	<-released
}

func TestInterruptAtAnyInstant(t *testing.T) {
	const turns = 16
	b := newBench(t, seam.FullAccess, slices.Repeat([]scripted.Reply{scripted.Do(scripted.Shell("sleep 600"))}, turns)...)
	session := b.open()
	for i := range turns {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*time.Millisecond)
		runTurn(ctx, session, nil).expect(t, seam.Aborted, "")
		cancel()
		expect.NoError(t, b.WaitGone(t.Context(), "sleep 600"))
	}
}

func TestInterruptEndsTheCommandAndForgetsTheSteer(t *testing.T) {
	for _, permission := range []seam.Permission{seam.ReadOnly, seam.FullAccess} {
		t.Run(string(permission), func(t *testing.T) {
			b := newBench(t, permission, scripted.Do(scripted.Shell("sleep 600")))
			session := b.open()
			ctx, interrupt := context.WithCancel(t.Context())
			go func() {
				defer interrupt()
				_, err := b.WaitRunning(ctx, "sleep 600")
				if err = errors.Join(err, session.(seam.Steerer).Steer(ctx, seam.Message{ID: "steer", Text: "Too late."})); err != nil {
					t.Error(err)
				}
			}()
			got := runTurn(ctx, session, nil)
			got.expect(t, seam.Aborted, "")
			expect.NoError(t, b.WaitGone(t.Context(), "sleep 600"))
			expect.Equal(t, "results", len(got.of(seam.EventToolResult)), len(got.of(seam.EventToolCall)))

			runTurn(t.Context(), session, nil).expect(t, seam.Completed, "")
			expect.Equal(t, "the model saw the steer", b.lastRequest().Contains("Too late."), len(got.of(seam.EventMessage)) == 2)
		})
	}
}

func TestSteerWaitsForTheResponseInFlight(t *testing.T) {
	hold := make(chan struct{})
	b := newBench(t, seam.ReadOnly, scripted.Reply{Text: "first", Hold: hold})
	session := b.open()
	go func() {
		defer close(hold)
		_, err := b.Model.Wait(t.Context(), nil)
		if err = errors.Join(err, session.(seam.Steerer).Steer(t.Context(), seam.Message{ID: "steer", Text: "Also this."})); err != nil {
			t.Error(err)
		}
	}()
	got := runTurn(t.Context(), session, nil)
	got.expect(t, seam.Completed, "")
	expect.Equal(t, "text", got.texts(seam.EventText), []string{"first", "done"})
	expect.Equal(t, "second message", got.of(seam.EventMessage)[1].ID, "steer")
	expect.Equal(t, "prompt", b.lastRequest().Prompt(), "Also this.")
	expect.Equal(t, "steering an idle thread", session.(seam.Steerer).Steer(t.Context(), seam.Message{}), errNoTurn)
}

func TestFailures(t *testing.T) {
	resets := time.Now().Add(time.Hour).Truncate(time.Second)
	for name, c := range map[string]struct {
		reply scripted.Reply
		want  seam.Outcome
	}{
		"bad request": {scripted.Fail(400, "No such effort."), seam.Failed(seam.FailureModel, "No such effort.")},
		"forbidden":   {scripted.Fail(403, "No."), seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureAuth}},
		"usage limit": {
			scripted.Reply{Status: 429, Code: "usage_limit_reached", Header: http.Header{
				"X-Codex-Primary-Used-Percent":   {"100"},
				"X-Codex-Primary-Reset-At":       {strconv.FormatInt(resets.Unix(), 10)},
				"X-Codex-Secondary-Used-Percent": {"40"},
				"X-Codex-Secondary-Reset-At":     {strconv.FormatInt(resets.Unix()+9999, 10)},
			}},
			seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureRateLimit, RetryAt: resets},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := runTurn(t.Context(), newBench(t, seam.FullAccess, c.reply).open(), nil)
			if c.want.Diagnostic == "" {
				c.want.Diagnostic = got.Diagnostic
			}
			expect.Equal(t, "outcome", got.Outcome, c.want)
		})
	}
}

func TestOverlongMessage(t *testing.T) {
	session := newBench(t, seam.FullAccess).open()
	outcome, err := session.Turn(t.Context(), seam.Message{ID: "long", Text: strings.Repeat("x", 1<<20+1)}, func(seam.Event) {})
	expect.NoError(t, err)
	expect.Equal(t, "failure", outcome.Failure, seam.FailureContext)
	runTurn(t.Context(), session, nil).expect(t, seam.Completed, "")
}

func TestSchemaIsNativeOrStated(t *testing.T) {
	b := newBench(t, seam.FullAccess, scripted.Say(`{"z":9007199254740993,"a":null}`))
	b.spec.Schema = json.RawMessage(`{"type":"object","properties":{"z":{"type":"integer"},"a":{"type":"string"}}}`)
	expect.Equal(t, "structured", string(b.run().Structured), `{"z":9007199254740993}`)
	expect.Contains(t, string(b.lastRequest().Schema), `"required":["z","a"]`)

	b.spec.Schema = json.RawMessage(`{"type":"object","additionalProperties":{"type":"integer"}}`)
	expect.Equal(t, "structured", b.run().Structured, nil)
	expect.Equal(t, "native schema", b.lastRequest().Schema, nil)
	expect.Contains(t, b.lastRequest().System, string(b.spec.Schema))
}
