package bridge_test

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestEitherFormHoldsTheOutcomeAndTheID(t *testing.T) {
	r := newRig(t)
	h := r.host()
	delegate := func(play func(*turn)) reply {
		replies := h.begin(r.ctx, "subagent", task())
		play(r.nextTurn())
		got := receive(r, replies)
		equal(r, "the id in both forms", got.ID != "" && strings.Contains(got.text, got.ID), true)
		return got
	}
	delegate(func(c *turn) { c.answer(" ") }).fails("empty")
	delegate(func(c *turn) {
		c.end <- seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureAuth, Diagnostic: "Log in again."}
	}).fails("auth", "Log in again.")
	delegate(func(c *turn) { c.say("Half"); c.end <- seam.Outcome{StopReason: seam.MaxTokens} }).fails("max-tokens", "Half")
	delegate(func(c *turn) { c.say("Half"); close(c.end) }).fails("crash", "Half")
	denied := delegate(func(c *turn) {
		equal(r, "an approval with nobody to ask", c.Approve(r.ctx, seam.Approval{Tool: "sh", Action: "make install", Diff: "Delete /a\n"}), false)
		c.answer("Forty-two.")
	}).succeeds("completed", "Forty-two.", "make install")
	equal(r, "a diff in what a model reads", strings.Contains(denied.structured, "Delete /a"), false)
}

func TestASchemaMakesTheCallOneShot(t *testing.T) {
	r := newRig(t)
	h := r.host()
	id, child := h.background("output_schema", args{"type": "object", "required": []string{"n"}})
	child.answer(`{"n":1}`)
	got := h.call("wait_agent", nil).succeeds()
	equal(r, "the answer in both forms", strings.Contains(got.text, `{"n":1}`) && strings.Contains(got.structured, `"structured":{"n":1}`), true)
	h.call("send_message", args{"agent_id": id, "message": "More."}).fails("UNAUTHORIZED")
	h.call("subagent", task("output_schema", args{"type": "array"})).fails("UNSUPPORTED_SCHEMA")
}

// longest is a page and what is said around it.
const longest = 26_000

func TestALongAnswerComesInPages(t *testing.T) {
	r := newRig(t)
	h := r.host()
	whole := "x" + strings.Repeat("長い答え。", 14_000)
	replies := h.begin(r.ctx, "subagent", task())
	r.nextTurn().answer(whole)
	page := receive(r, replies).succeeds("read_result", "210001")
	// A new turn does not change the pages of the last.
	h.call("send_message", args{"agent_id": page.ID, "message": "More."}).succeeds()
	pages := []string{page.Output}
	for page.NextOffset > 0 {
		equal(r, "a page that hosts would cut", max(len(page.text), len(page.structured)) > longest, false)
		page = h.call("read_result", args{"agent_id": page.ID, "offset": page.NextOffset}).succeeds()
		pages = append(pages, page.Output)
	}
	equal(r, "the pages make the whole", strings.Join(pages, "") == whole, true)
	for _, offset := range []int{-1, len(whole) + 1} {
		h.call("read_result", args{"agent_id": page.ID, "offset": offset}).fails("outside the answer")
	}
}

func TestAnswersShareAPage(t *testing.T) {
	r := newRig(t)
	h := r.host()
	long := `{"text":"` + strings.Repeat("a", 20_000) + `"}`
	var id string
	for range 3 {
		var child *turn
		id, child = h.background("output_schema", args{"type": "object"})
		child.answer(long)
	}
	together, alone := h.call("wait_agent", nil).succeeds("read_result"), h.call("read_result", args{"agent_id": id}).succeeds()
	equal(r, "one answer, read alone", alone.Output == long, true)
	equal(r, "a reply that hosts would cut", max(len(together.text), len(together.structured), len(alone.structured)) > longest, false)
}

func TestNoticesShareThePageAndReportsStayWhole(t *testing.T) {
	r := newRig(t)
	h := r.host()
	report, long := strings.Repeat("r", 10_000), strings.Repeat("a", 16_000)
	var id string
	for i := range 3 {
		var child *turn
		id, child = h.background()
		if i == 0 {
			r.use(child, "send_message", args{"agent_id": "parent", "message": report}).succeeds()
		}
		child.answer(long)
		r.settled(id)
	}
	got := h.call("wait_agent", args{"agent_ids": []string{id}}).succeeds(report, "Cut short", "For the rest")
	equal(r, "a reply that hosts would cut", max(len(got.text), len(got.structured)) > longest, false)
}

func TestBadArgumentsNameTheRemedy(t *testing.T) {
	r := newRig(t)
	h := r.host()
	h.call("subagent", nil).fails("INVALID_REQUEST", "description", "is missing")
	h.call("subagent", task("prompt", " ")).fails("INVALID_REQUEST")
	h.call("subagent", task("promt", "Work.")).fails("promt", "this tool takes: description, prompt")
	h.call("subagent", task("run_in_background", "yes")).fails("run_in_background")
	h.call("subagent", []int{1}).fails("INVALID_REQUEST")
	h.call("list_agents", args{"scope": "cousins"}).fails("children or descendants")
	h.call("wait_agent", args{"agent_ids": []string{"nobody"}}).fails("NOT_FOUND")
	h.call("read_result", args{"agent_id": "nobody"}).fails("NOT_FOUND")
	h.call("interrupt_agent", args{"agent_id": ""}).fails("NOT_FOUND")
	h.call("send_message", args{"agent_id": "parent", "message": "Hello."}).fails("you have no parent")
	equal(r, "children", h.call("list_agents", nil).text, "You have no agents.")
}

func TestMalformedLinesAreAnsweredAndTheDoorGoesOn(t *testing.T) {
	r := newRig(t)
	stream, _ := r.serve(provider("able"))
	answers := bufio.NewReader(stream)
	for _, test := range []struct {
		line string
		code int
	}{
		{"not json", -32700},
		{`{"jsonrpc":"2.0","id":1,"method":`, -32700},
		{`[1,2]`, -32600},
		{`{"id":1,"method":"ping"}`, -32600},
		{"\r\n" + `{"jsonrpc":"2.0","id":2,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}` + "\r", 0},
		{`{"jsonrpc":"2.0","id":3,"method":"nonsense"}`, -32601},
		{`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"nonsense"}}`, -32602},
		{`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"list_agents","arguments":null}}`, 0},
	} {
		_, err := io.WriteString(stream, test.line+"\n")
		r.must(err)
		line, err := answers.ReadBytes('\n')
		r.must(err)
		var answer struct {
			Error  struct{ Code int }
			Result struct{ IsError bool }
		}
		r.must(json.Unmarshal(line, &answer))
		if answer.Error.Code != test.code || answer.Result.IsError {
			t.Errorf("%s got %s, want code %d", test.line, line, test.code)
		}
	}
}
