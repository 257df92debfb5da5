package acp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestNoiseAndWarningsStayOutOfTheAnswer(t *testing.T) {
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		_, _ = fmt.Fprint(f.pipe, "starting up\n{\"error\":\"a log line\"}\n",
			`{"method":"session/update","params":{"sessionId":"other","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"x"}}}}`+"\n")
		f.update(object{"sessionUpdate": "something_new"})
		f.update(object{"sessionUpdate": "agent_message_chunk", "content": 7})
		f.update(object{"sessionUpdate": "notice", "title": "careful"})
		if refusal, ok := errors.AsType[*wire.Error](f.conn.Call(t.Context(), "fs/read_text_file", object{}, nil)); ok {
			f.say(refusal.Message)
		}
		return endTurn, nil
	}}
	got := runTurn(t.Context(), f.open(seam.Spec{}), "/logout", nil)
	expect.Equal(t, "the ending", got.StopReason, seam.Completed)
	expect.Equal(t, "the answer", got.text(seam.EventText), "method not found")
	expect.Equal(t, "the notices", got.text(seam.EventNotice), "careful")
	expect.Contains(t, f.requests(), `"text":"The message:\n\n/logout"`)
}

func TestAFloodOfCallsIsBounded(t *testing.T) {
	const calls = 2*maxOpenCalls + 1
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		for i := range calls {
			f.update(object{"sessionUpdate": "tool_call", "toolCallId": strconv.Itoa(i), "status": "in_progress"})
		}
		return endTurn, nil
	}}
	open, most := 0, 0
	got := runTurn(t.Context(), f.open(seam.Spec{}), "Go.", func(event seam.Event) {
		open += map[seam.EventType]int{seam.EventToolCall: 1, seam.EventToolResult: -1}[event.Type]
		most = max(most, open)
	})
	expect.Equal(t, "the most calls open", most, maxOpenCalls)
	expect.Equal(t, "the results", len(got.events[seam.EventToolResult]), calls)
}

func TestALongLineIsReadAndAnEndlessOneIsNot(t *testing.T) {
	const long = 12 << 20
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.say(strings.Repeat("a", long))
		for piece := []byte(strings.Repeat("a", 1<<20)); ; {
			if _, err := f.pipe.Write(piece); err != nil {
				return nil, err
			}
		}
	}}
	got := runTurn(t.Context(), f.open(seam.Spec{}), "Go.", nil)
	expect.Equal(t, "the length of the text", len(got.text(seam.EventText)), long)
	expect.Equal(t, fmt.Sprint("whether this is a protocol error: ", got.err), errors.Is(got.err, wire.ErrProtocol), true)
}

func TestASilentAgentThatIgnoresCancelEndsWithItsSession(t *testing.T) {
	var session seam.Session
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		<-f.cancelled
		<-f.cancelled // It is repeated.
		return nil, session.Close()
	}}
	session = f.open(seam.Spec{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := runTurn(ctx, session, "Go.", func(event seam.Event) {
		if event.Type == seam.EventMessage {
			cancel()
		}
	})
	expect.Equal(t, "whether the runtime is lost", got.err != nil, true)
}

func TestCancelAnswersAnOpenRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.say(f.ask(protocol.ToolCall{ID: "c"}, protocol.AllowOnce))
		return endTurn, nil
	}}
	got := runTurn(ctx, f.open(seam.Spec{Approve: func(context.Context, seam.Approval) bool { cancel(); return true }}), "Go.", nil)
	expect.Equal(t, "the ending", got.StopReason, seam.Aborted)
	expect.Equal(t, "the request's answer", got.text(seam.EventText), "cancelled")
}

func TestOptionsAreChosenByKindAndOnlyOwnToolsPassUnasked(t *testing.T) {
	const own = toolServer + "_report"
	edit := []protocol.ToolContent{{Type: protocol.ContentDiff, Path: "/a", OldText: new("x\n"), NewText: new("y\n")}}
	all := []string{protocol.AllowAlways, protocol.RejectAlways, protocol.AllowOnce, protocol.RejectOnce}
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.say(fmt.Sprint([]string{
			f.ask(protocol.ToolCall{ID: "1", Title: own, ToolKind: "other"}, all...),
			f.ask(protocol.ToolCall{ID: "2", Title: own, ToolKind: "execute"}, all...),
			f.ask(protocol.ToolCall{ID: "3", Title: "good", Content: edit}, protocol.RejectOnce, protocol.AllowAlways),
			f.ask(protocol.ToolCall{ID: "4"}, protocol.AllowOnce, protocol.RejectAlways),
			f.ask(protocol.ToolCall{ID: "5"}, protocol.AllowOnce),
		}))
		return endTurn, nil
	}}
	session := f.open(seam.Spec{
		Tools: []seam.Tool{{Name: "report", InputSchema: []byte(`{"type":"object"}`)}},
		Approve: func(_ context.Context, asked seam.Approval) bool {
			return asked.Action == "good" && asked.Diff == "Edit /a\n@@ -1,1 +1,1 @@\n-x\n+y\n"
		},
	})
	expect.Equal(t, "the answers", runTurn(t.Context(), session, "Go.", nil).text(seam.EventText), "[allow_once reject_once allow_always reject_always cancelled]")
}

func TestAChildThatStopsAtEveryDenialIsNudgedOnlyAFewTimes(t *testing.T) {
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.ask(protocol.ToolCall{ID: "c"}, protocol.RejectOnce)
		return object{"stopReason": "cancelled"}, nil
	}}
	expect.Equal(t, "the ending", runTurn(t.Context(), f.open(seam.Spec{}), "Go.", nil).StopReason, seam.Aborted)
	expect.Equal(t, "the nudges", strings.Count(f.requests(), nudge), maxNudges)
}

func TestALoadReplaysNothingAndCountsOnlyNewCost(t *testing.T) {
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.say("new")
		f.update(object{"sessionUpdate": "usage_update", "cost": object{"amount": 3, "currency": "USD"}})
		return endTurn, nil
	}, answers: object{protocol.MethodInitialize: object{"protocolVersion": 1, "agentCapabilities": object{"loadSession": true}}}}
	got := runTurn(t.Context(), f.open(seam.Spec{Resume: &seam.Conversation{ID: "s", State: []byte(`{"costUSD":2}`)}}), "Go.", nil)
	expect.Equal(t, "the answer", got.text(seam.EventText), "new")
	expect.Equal(t, "the cost", *got.events[seam.EventUsage][0].Usage.CostUSD, 1)
}

func TestNoCallIsAnnouncedAfterTheAnswer(t *testing.T) {
	call := func(status string) object {
		return object{"sessionUpdate": "tool_call", "toolCallId": "c", "status": status}
	}
	finished := object{"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed"}
	answer := protocol.Chunk{Kind: protocol.UpdateAgentMessage, Content: protocol.Text("answer")}
	for name, row := range map[string]struct {
		updates []any
		want    string
	}{
		"a late update":    {[]any{call("completed"), answer, finished}, "tool_call tool_result text"},
		"a late finish":    {[]any{call("pending"), answer, finished}, "tool_call text tool_result"},
		"no finish":        {[]any{call("pending"), answer}, "tool_call text tool_result"},
		"no start":         {[]any{answer, call("pending")}, "text notice"},
		"an id used again": {[]any{call("completed"), call("in_progress"), finished, answer}, "tool_call tool_result tool_call tool_result text"},
	} {
		f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
			for _, update := range row.updates {
				f.update(update)
			}
			return endTurn, nil
		}}
		var order []string
		runTurn(t.Context(), f.open(seam.Spec{}), "Go.", func(event seam.Event) {
			if event.Type != seam.EventSession && event.Type != seam.EventMessage && event.Type != seam.EventProgress {
				order = append(order, string(event.Type))
			}
		})
		expect.Equal(t, name, strings.Join(order, " "), row.want)
	}
}

func TestEachPartOfAnAnswerIsTextOrANotice(t *testing.T) {
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		for _, block := range []protocol.ContentBlock{
			{Type: protocol.BlockResource, Resource: &protocol.Resource{URI: "file:///a", Text: "See "}},
			{Type: protocol.BlockResourceLink, URI: "file:///b"},
			{Type: protocol.BlockResource, Resource: &protocol.Resource{URI: "file:///c", Blob: []byte{1}}},
			protocol.Image("image/png", []byte{1}),
		} {
			f.update(protocol.Chunk{Kind: protocol.UpdateAgentMessage, Content: block})
		}
		return endTurn, nil
	}}
	got := runTurn(t.Context(), f.open(seam.Spec{}), "Go.", nil)
	expect.Equal(t, "the answer", got.text(seam.EventText), "See file:///b")
	expect.Contains(t, got.text(seam.EventNotice), `"resource"`, `"image"`)
}

func TestOnlyCodexNamesAToolInItsInput(t *testing.T) {
	for agent, want := range map[string]string{"@agentclientprotocol/codex-acp": "allow_once cancelled", "other": "cancelled cancelled"} {
		f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
			ask := func(kind string) string {
				input := []byte(`{"server":"` + toolServer + `","tool":"report"}`)
				return f.ask(protocol.ToolCall{ID: kind, ToolKind: kind, Title: toolServer + ": report", RawInput: input}, protocol.AllowOnce)
			}
			f.say(ask("execute") + " " + ask("edit"))
			return endTurn, nil
		}, answers: object{protocol.MethodInitialize: object{"protocolVersion": 1, "agentInfo": object{"name": agent}}}}
		session := f.open(seam.Spec{Tools: []seam.Tool{{Name: "report", InputSchema: []byte(`{"type":"object"}`)}}})
		expect.Equal(t, "the answers to "+agent, runTurn(t.Context(), session, "Go.", nil).text(seam.EventText), want)
	}
}

func TestARetriedAnswerIsANewMessage(t *testing.T) {
	f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
		f.say("half")
		f.update(object{"sessionUpdate": "agent_message_chunk", "content": protocol.Text("who"), "_meta": object{"retry": true, "reset": true}})
		f.say("le")
		return endTurn, nil
	}}
	pieces := runTurn(t.Context(), f.open(seam.Spec{}), "$logout", nil).events[seam.EventText]
	expect.Equal(t, "which pieces share a message", []bool{pieces[0].ID == pieces[1].ID, pieces[1].ID == pieces[2].ID}, []bool{false, true})
	expect.Contains(t, f.requests(), `"text":"The message:\n\n$logout"`)
}

func TestOpenCodeMaySpeakOftenOnlyBetweenCalls(t *testing.T) {
	for calls, want := range map[bool]seam.StopReason{true: seam.Completed, false: seam.Errored} {
		f := &fakeAgent{t: t, play: func(f *fakeAgent) (any, error) {
			for i := range maxAttempts + 1 {
				if calls {
					f.update(object{"sessionUpdate": "tool_call", "toolCallId": strconv.Itoa(i), "status": "completed"})
				}
				f.update(protocol.Chunk{Kind: protocol.UpdateAgentMessage, MessageID: strconv.Itoa(i), Content: protocol.Text("So")})
			}
			return endTurn, nil
		}, answers: object{protocol.MethodInitialize: object{"protocolVersion": 1, "agentInfo": object{"name": "OpenCode"}}}}
		expect.Equal(t, "the ending", runTurn(t.Context(), f.open(seam.Spec{}), "Go.", nil).StopReason, want)
	}
}
