package acp_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

var pictureBlock = tree{"type": "image", "mimeType": "image/gif", "data": []byte("GIF89a")}

func TestServePassesOnLinksImagesAndEmbeddedContext(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome { return s.say(fmt.Sprintf("%s %s", s.message.Text, s.message.Images)) }))
	session := e.session()
	text := func(text string) tree { return tree{"type": "text", "text": text} }
	resource := func(resource tree) tree { return tree{"type": "resource", "resource": resource} }
	for want, blocks := range map[string][]tree{
		"one\ntwo []":                   {text("one"), text("two")},
		"Read [@a b](/p/a b.go) now []": {text("Read "), {"type": "resource_link", "name": "a b", "uri": "file:///p/a%20b.go"}, text(" now")},
		"Fix [@a.go#L2](/p/a.go#L2)!\n\n<context ref=\"/p/a.go#L2\">\nx := 1\n</context> []": {
			text("Fix "), resource(tree{"uri": "file:///p/a.go#L2", "text": "x := 1"}), text("!"),
		},
		"[@z](/z)\n\n<context ref=\"/z\">\n(2 bytes of binary data, not shown)\n</context> []": {resource(tree{"uri": "file:///z", "blob": []byte{0, 1}})},
		"[@g](/g) [{image/gif GIF89a}]":                  {resource(tree{"uri": "file:///g", "mimeType": "image/gif", "blob": []byte("GIF89a")})},
		"(See the attached image.) [{image/gif GIF89a}]": {pictureBlock},
	} {
		e.expect(e.answerTo(tree{"sessionId": session, "prompt": blocks}), "%q", want)
	}
}

func busyTurn(s scene) seam.Outcome {
	edit := seam.ToolCall{Name: "Edit", Kind: seam.GroupEdit, Title: "a.go", Paths: []string{"a.go"}, Input: []byte(`{"n":1}`)}
	edited := edit
	edited.Diffs = []seam.FileDiff{
		{Path: "a.go", Hunks: "@@ -3,2 +4,2 @@\n same\n-old\n+new\n@@ -9 +10 @@\n-end\n\\ No newline at end of file\n+end\n"},
		{Path: "/abs/new.go", Hunks: "@@ -0,0 +1 @@\n+fresh\n"},
	}
	usage := &seam.Usage{InputTokens: new(int64(100)), CachedInputTokens: new(int64(40)), OutputTokens: new(int64(20)), CostUSD: new(0.25)}
	for _, event := range []seam.Event{
		{Type: seam.EventThought, ID: "t", Text: "Hm."},
		{Type: seam.EventPlan, Plan: []seam.PlanStep{{Text: "Edit", Status: "in_progress"}, {Text: "Rest", Status: "odd"}}},
		{Type: seam.EventToolCall, ID: "c", Tool: &edit},
		{Type: seam.EventProgress, Text: "half"},
		{Type: seam.EventToolResult, ID: "c", Tool: &edited, Text: "```"},
		{Type: seam.EventText, ID: "m1", Text: "One."},
		{Type: seam.EventText, ID: "m2", Text: "Two."},
		{Type: seam.EventUsage, Usage: usage, Context: &seam.ContextUse{Used: 120, Size: 1000}},
	} {
		s.emit(event)
	}
	return seam.Outcome{StopReason: seam.Completed}
}

func TestServeStreamsATurnWithAbsolutePaths(t *testing.T) {
	e := newEditor(t, newPuppet(busyTurn))
	answer, updates := e.call("session/prompt", saying(e.session(), "Work on it"))
	e.expect(answer, `{"result":{"stopReason":"end_turn","usage":{"totalTokens":120,"inputTokens":60,"cachedReadTokens":40,"outputTokens":20}}}`)
	e.expect(updates, `[
		{"sessionUpdate":"agent_thought_chunk","content":{"text":"Hm."}},
		{"sessionUpdate":"plan","entries":[{"content":"Edit","status":"in_progress"},{"content":"Rest","status":"pending"}]},
		{"sessionUpdate":"tool_call","title":"a.go","kind":"edit","status":"in_progress","rawInput":{"n":1},"locations":[{"path":%[1]q}]},
		{"sessionUpdate":"tool_call_update","toolCallId":%[2]q,"status":null,"content":[{"content":{"text":%[3]q}}]},
		{"sessionUpdate":"tool_call_update","toolCallId":%[2]q,"status":"completed",
			"locations":[{"path":%[1]q,"line":4},{"path":"/abs/new.go","line":1}],
			"content":[
				{"type":"diff","path":%[1]q,"oldText":"same\nold\n","newText":"same\nnew\n"},
				{"type":"diff","path":%[1]q,"oldText":"end","newText":"end\n"},
				{"type":"diff","path":"/abs/new.go","oldText":null,"newText":"fresh\n"},
				{"type":"content","content":{"text":%[4]q}}]},
		{"sessionUpdate":"agent_message_chunk","messageId":"m1","content":{"text":"One."}},
		{"sessionUpdate":"agent_message_chunk","messageId":"m1","content":{"text":"\n\n"}},
		{"sessionUpdate":"agent_message_chunk","messageId":"m2","content":{"text":"Two."}},
		{"sessionUpdate":"usage_update","used":120,"size":1000,"cost":{"amount":0.25,"currency":"USD"}},
		{"sessionUpdate":"session_info_update","title":"Work on it"}]`,
		e.cwd+"/a.go", at(updates, "2.toolCallId"), "```\nhalf\n```", "````\n```\n````")
}

func TestServeSendsOnlyWhatTheClientAdvertised(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		s.emit(seam.Event{Type: seam.EventNotice, Text: "Retrying.\nThe server is busy."})
		return busyTurn(s)
	}))
	e.result("initialize", tree{"protocolVersion": 1})
	_, updates := e.call("session/prompt", saying(e.session(), "go"))
	e.expect(updates[0], `{"sessionUpdate":"agent_thought_chunk","content":{"text":"Retrying.\nThe server is busy."}}`)
	basic := ofKind(updates, "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan", "usage_update", "session_info_update")
	if len(basic) != len(updates) {
		t.Errorf("some of these need a capability: %v", updates)
	}

	e.result("initialize", tree{"protocolVersion": 1, "clientCapabilities": tree{"session": tree{"notices": tree{}}}})
	_, updates = e.call("session/prompt", saying(e.session(), "go"))
	e.expect(updates[0], `{"sessionUpdate":"notice","title":"Retrying.","description":"The server is busy."}`)
}

func TestServeEndsEachTurnTruthfully(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		s.say("partial")
		if reason := seam.StopReason(s.message.Text); reason != seam.Errored {
			return seam.Outcome{StopReason: reason}
		}
		return seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureRateLimit, Diagnostic: "Slow\ndown.", RetryAt: time.Unix(4e9, 0).UTC()}
	}))
	session := e.session()
	answer, _ := e.call("session/prompt", saying(session, "error"))
	e.expect(answer, `{"result":null,"error":{"code":-32603,"data":{"failure":"rate-limit","retryAt":"2096-10-02T07:06:40Z"}}}`)
	e.refused("session/prompt", saying(session, "error"), -32603, "Slow down.")
	for reason, want := range map[string]string{"completed": "end_turn", "max-tokens": "max_tokens", "refusal": "refusal"} {
		e.expect(e.result("session/prompt", saying(session, reason)), `{"stopReason":%q}`, want)
	}
}

func TestServeAnswersARejectedLoginWithAnError(t *testing.T) {
	e := newEditor(t, newPuppet(func(scene) seam.Outcome { return seam.Failed(seam.FailureAuth, "Log in again.") }))
	answer, _ := e.call("session/prompt", saying(e.session(), "Hello."))
	e.expect(answer, `{"result":null,"error":{"code":-32000,"data":{"failure":"auth"}}}`)
}

func TestServeAnswersACancelLastAndLeavesNoCallRunning(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	running, queued := e.hang(session), e.ask("session/prompt", saying(session, "never"))
	e.cancel(session)
	updates := e.cancelled(running)
	e.expect(spoken(updates), `"last words"`)
	e.expect(ofKind(updates, "tool_call_update"), `[{"status":"failed"}]`)
	e.expect(e.cancelled(queued), `[]`)
	e.silent()
	e.cancel(session) // It finds nothing, and spares what follows.
	e.expect(e.answerTo(saying(session, "again")), `"again"`)

	running = e.hang(session)
	e.send(tree{"method": "$/cancel_request", "params": tree{"requestId": running}})
	e.cancelled(running)
}

func TestServeHonoursACancelRightBehindItsPrompt(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	for id := range 100 {
		e.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"session/prompt","params":{"sessionId":%[2]q,"prompt":[{"type":"text","text":"hang"}]}}
			{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%[2]q}}`, 1000+id, session))
		e.cancelled(1000 + id)
	}
	e.silent()
}

func TestServeCancelsASessionThatIsStillOpening(t *testing.T) {
	p, opening := newPuppet(parrot), make(chan struct{})
	var stalled atomic.Bool
	p.opening = func(ctx context.Context) {
		if !stalled.Swap(true) {
			close(opening)
			<-ctx.Done()
		}
	}
	e := newEditor(t, p)
	id := e.ask("session/new", e.opening(""))
	<-opening
	e.send(tree{"method": "$/cancel_request", "params": tree{"requestId": id}})
	e.expect(e.next(), `{"id":%d,"error":{"code":-32800}}`, id)
	e.answerTo(saying(e.session(), "again"))
}

func TestServeRelaysApprovalsAndTakesOnlyAYesForOne(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		s.emit(seam.Event{Type: seam.EventToolCall, ID: "c", Tool: &seam.ToolCall{Kind: seam.GroupShell, Title: "make"}})
		allowed := s.spec.Approve(s.ctx, seam.Approval{CallID: "c", Tool: "Bash", Action: "make install", Directory: "/elsewhere", Diff: "Delete /a\n"})
		s.emit(seam.Event{Type: seam.EventToolResult, ID: "c", Tool: &seam.ToolCall{Failed: !allowed}})
		return s.say(strconv.FormatBool(allowed))
	}))
	session := e.session()
	asked := func() (prompt int, request tree) {
		prompt = e.ask("session/prompt", saying(session, "go"))
		request, updates := e.await()
		e.expect(updates, `[{"status":"in_progress"},{"status":"pending"}]`)
		e.expect(request, `{"method":"session/request_permission","params":{"sessionId":%q,
			"toolCall":{"toolCallId":%q,"title":"make install","kind":"execute"},
			"options":[{"optionId":"allow","kind":"allow_once"},{"optionId":"reject","kind":"reject_once"}]}}`, session, at(updates, "0.toolCallId"))
		e.expect(at(request, "params.toolCall.content"), `[{"content":{"text":%q}},{"content":{"text":%q}}]`, "```\nIn /elsewhere\n```", "```\nDelete /a\n```")
		return prompt, request
	}
	for reply, allowed := range map[string]bool{
		`"result":{"outcome":{"outcome":"selected","optionId":"allow"}}`:  true,
		`"result":{"outcome":{"outcome":"selected","optionId":"reject"}}`: false,
		`"result":{"outcome":{"outcome":"selected","optionId":"other"}}`:  false,
		`"result":{"outcome":{"outcome":"cancelled","optionId":"allow"}}`: false,
		`"result":7`:                             false,
		`"error":{"code":-32601,"message":"no"}`: false,
	} {
		_, request := asked()
		e.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,%s}`, request["id"], reply))
		_, updates := e.await()
		e.expect(spoken(updates), `"%t"`, allowed)
	}

	prompt, _ := asked()
	e.cancel(session) // The request is never answered.
	e.expect(spoken(e.cancelled(prompt)), `"false"`)
}

func TestServeKeepsACallPendingWhoseApprovalCameFirst(t *testing.T) {
	shown := make(chan struct{})
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		go func() {
			<-shown
			s.emit(seam.Event{Type: seam.EventToolCall, ID: "c", Tool: &seam.ToolCall{Kind: seam.GroupShell}})
		}()
		s.spec.Approve(s.ctx, seam.Approval{CallID: "c", Action: "make"})
		return seam.Outcome{StopReason: seam.Aborted}
	}))
	e.ask("session/prompt", saying(e.session(), "go"))
	_, updates := e.await()
	e.expect(updates, `[{"sessionUpdate":"tool_call","title":"make","status":"pending"}]`)
	close(shown)
	e.expect(at(e.next(), "params.update"), `{"sessionUpdate":"tool_call_update","kind":"execute","status":null}`)
}

func TestServeDeliversAFloodWholeAndInOrder(t *testing.T) {
	const pieces = 2500 // More than the editor buffers.
	var want strings.Builder
	for i := range pieces {
		fmt.Fprint(&want, i, " ")
	}
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		for piece := range strings.SplitAfterSeq(want.String(), " ") {
			s.say(piece)
		}
		return seam.Outcome{StopReason: seam.Completed}
	}))
	session := e.session()
	live := e.answerTo(saying(session, "go"))
	_, replayed := e.call("session/load", e.opening(session))
	if live != want.String() || spoken(replayed) != live {
		t.Errorf("of %d bytes, %d came live and %d replayed, or out of order", want.Len(), len(live), len(spoken(replayed)))
	}
}
