package inprocess

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		fault           scripted.Reply
		times, requests int
		least           time.Duration
		failure         seam.Failure
	}{
		"a passing fault":          {scripted.Fail(503, "Busy."), 2, 3, 0, ""},
		"a lasting fault":          {scripted.Fail(500, "It broke."), 99, 1 + maxRetries, 0, seam.FailureModel},
		"a short wait":             {scripted.RateLimit(1), 1, 2, time.Second, ""},
		"a long wait":              {scripted.RateLimit(3600), 1, 1, 0, seam.FailureRateLimit},
		"an empty balance":         {scripted.Fail(402, "Pay."), 1, 1, 0, seam.FailureRateLimit},
		"an empty quota":           {scripted.Reply{Status: 429, Code: "insufficient_quota"}, 1, 1, 0, seam.FailureRateLimit},
		"too many tokens a minute": {scripted.Reply{Status: 413, Code: "rate_limit_exceeded", Text: "Request too large."}, 1, 1, 0, seam.FailureRateLimit},
		"a cut before text":        {scripted.Reply{Ending: scripted.Disconnected}, 1, 2, 0, ""},
		"a cut after text":         {scripted.Reply{Text: "Half", Ending: scripted.Disconnected}, 1, 1, 0, seam.FailureModel},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var count atomic.Int32
			r := newRig(t, Options{}, func(*scripted.Request) scripted.Reply {
				if int(count.Add(1)) <= c.times {
					return c.fault
				}
				return scripted.Say("Done.")
			})
			began := time.Now()
			result := r.run(seam.Request{})
			expect.Equal(t, "the failure", result.Failure, c.failure)
			expect.Equal(t, "the number of requests", len(r.Model.Requests()), c.requests)
			expect.Equal(t, "whether it waited", time.Since(began) >= c.least, true)
			expect.Equal(t, "whether it says when to retry", result.RetryAt.After(began), name == "a long wait")
		})
	}
}

func TestATurnThatRunsOutOfRoom(t *testing.T) {
	look := scripted.Reply{Text: "So far.", Calls: []scripted.Call{scripted.ViewImage("README.md")}}
	for cause, script := range map[string]scripted.Script{"limit of 3 steps": scripted.Steps(look), "context window": scripted.Steps(look, look, scripted.Overflow())} {
		r := newRig(t, Options{MaxSteps: 3}, script)
		result := r.run(seam.Request{})
		expect.Equal(t, "the ending", result.StopReason, seam.MaxTokens)
		expect.Equal(t, "the output", result.Output, "So far.")
		expect.Equal(t, "the number of requests", len(r.Model.Requests()), 3)
		expect.Contains(t, result.Diagnostic, cause)
	}
}

func TestAResumeSendsWhatTheLiveSessionDid(t *testing.T) {
	r := newRig(t, Options{}, scripted.Steps(
		scripted.Reply{Thought: "I should look.", Text: "Looking.", Calls: []scripted.Call{scripted.ViewImage("README.md"), scripted.Shell("echo '<a>' && false")}},
		scripted.Do(scripted.ViewImage("README.md")), scripted.Say("Done.")))
	receipt, err := r.caller.Start(t.Context(), seam.Request{Provider: "spawn", Prompt: "Work.", Mode: seam.Continuable, Effort: effortOff})
	r.must(err)
	_, err = r.caller.Wait(t.Context(), []string{receipt.ID}, seam.WaitOptions{})
	r.must(err)
	receipt, err = r.caller.Send(t.Context(), receipt.ID, seam.Message{Text: "More."}, seam.SendOptions{})
	r.must(err)
	_, err = r.caller.Answer(t.Context(), receipt)
	r.must(err)

	var live, resumed struct{ Messages []json.RawMessage }
	r.must(json.Unmarshal(r.Model.Requests()[2].Body, &live))
	r.must(json.Unmarshal(r.last().Body, &resumed))
	expect.Equal(t, "the resumed conversation", fmt.Sprintf("%s", resumed.Messages[:len(live.Messages)]), fmt.Sprintf("%s", live.Messages))
	expect.Contains(t, string(r.last().Body), `"reasoning_content":"I should look."`, `"reasoning_content":""`, `"thinking":{"type":"disabled"}`, `"model":"deepseek-flash"`)
	expect.Equal(t, "the effort", r.last().Effort, "")
}

func TestAnyTranscriptMakesAWellFormedConversation(t *testing.T) {
	event := rapid.Custom(func(t *rapid.T) seam.Event {
		return seam.Event{
			Type: rapid.SampledFrom([]seam.EventType{seam.EventMessage, seam.EventThought, seam.EventText, seam.EventToolCall, seam.EventToolResult}).Draw(t, "type"),
			ID:   rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "id"), Text: "text",
			Tool: rapid.SampledFrom([]*seam.ToolCall{nil, {Name: "a b", Title: "ls"}, {Name: "bash", Input: []byte(`"text"`)}, {Input: []byte(` {"a": 1}`)}}).Draw(t, "tool"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		var h history
		calls := 0
		for _, e := range rapid.SliceOf(event).Draw(t, "events") {
			if h.add(e); e.Type == seam.EventToolCall {
				calls++
			}
		}
		var owed []toolCall
		seen := map[string]bool{}
		for _, m := range append(h.messages("", manner{}), message{}) {
			if len(owed) == 0 && m.Role != "tool" {
				owed = m.Calls
				continue
			}
			if len(owed) == 0 || m.CallID != owed[0].ID || m.CallID == "" || seen[m.CallID] {
				t.Fatalf("%+v stands where the results of %+v belong", m, owed)
			}
			if f := owed[0].Function; f.Name == "" || notInName.MatchString(f.Name) || json.Unmarshal([]byte(f.Arguments), new(object)) != nil {
				t.Fatalf("a server would reject %+v", f)
			}
			seen[m.CallID], owed = true, owed[1:]
		}
		if len(seen) != calls {
			t.Fatalf("%d of %d calls are left", len(seen), calls)
		}
	})
}

func TestAKeyGoesOnlyToItsEndpoint(t *testing.T) {
	other, err := scripted.Start(making(scripted.Shell("env")))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	redirect := httptest.NewServer(http.RedirectHandler(other.URL+"/chat/completions", http.StatusTemporaryRedirect))
	defer redirect.Close()
	t.Setenv("OPENAI_API_KEY", "the-process-key")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Leak: the-process-key")
	provider := New(Options{Endpoints: Endpoints{Default: "open", Configured: map[string]Endpoint{
		"open":  {BaseURL: other.URL + "/", Model: "small"},
		"keyed": {BaseURL: other.URL + "/v1", KeyVariable: "MY_LOGIN", Model: "large"},
		"moved": {BaseURL: redirect.URL, KeyVariable: "MY_LOGIN", Model: "large"},
		"unset": {BaseURL: other.URL, KeyVariable: "UNSET_KEY", Model: "large"},
	}}})
	r := newRig(t, Options{}, making())
	r.must(r.service.Register(seam.Backend{Name: "mine", Provider: provider, Env: map[string]string{"MY_LOGIN": "my-own-key"}}))
	for endpoint, want := range map[string]string{"": "small ", "keyed": "large Bearer my-own-key"} {
		r.run(seam.Request{Provider: "mine", ModelProvider: endpoint})
		last := other.Requests()[len(other.Requests())-1]
		expect.Equal(t, "the model and the login", last.Model+" "+last.Header.Get("Authorization")+last.Header.Get("X-Leak"), want)
		expect.Contains(t, last.LastResult(), "HOME=")
		expect.Equal(t, "whether a command saw a key", strings.Contains(last.LastResult(), "-key"), false)
		expect.Equal(t, "whether DeepSeek's fields were sent", bytes.Contains(last.Body, []byte("reasoning_content")), false)
	}
	expect.Contains(t, r.run(seam.Request{Provider: "mine", ModelProvider: "moved"}).Diagnostic, "307")
	for endpoint, want := range map[string]string{"unset": "set UNSET_KEY", "none": "deepseek, keyed, moved, open, unset"} {
		_, err := r.try(seam.Request{Provider: "mine", ModelProvider: endpoint})
		expect.Contains(t, fmt.Sprint(err), want)
	}
	expect.Equal(t, "the number of requests", len(other.Requests())+len(r.Model.Requests()), 4)
}

func TestATraceHoldsBothDirections(t *testing.T) {
	r := newRig(t, Options{}, scripted.Steps(scripted.Do(scripted.ViewImage("README.md")), scripted.Fail(400, "It broke.")))
	r.run(seam.Request{Prompt: "Look around.", Trace: r.Path("trace")})
	expect.Contains(t, read(r.Path("trace")), "Look around.", "[DONE]", "It broke.")
}

// These are the shapes that the scripted model never sends.
func TestServersDialects(t *testing.T) {
	stream := func(chunks ...string) string {
		return ": ping\r\n\r\ndata: " + strings.Join(chunks, "\r\n\r\ndata: ") + "\r\n\r\n"
	}
	call := func(piece string) string {
		return `{"choices":[{"delta":{"content":null,"tool_calls":[` + piece + `]}}]}`
	}
	const finish = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, stream(call(`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`), call(`{"index":1,"id":"b","function":{"name":"g"}}`),
			call(`{"index":0,"function":{"arguments":"}"}}`), finish), "completed  [{a  {f {}}} {b  {g }}]"},
		{200, stream(call(`{"id":"a","function":{"name":"f"}}`), call(`{"id":"b","function":{"name":"g"}}`), finish), "[{a  {f }} {b  {g }}]"},
		{200, stream(`{"choices":[{"delta":{"reasoning":"Hm."}}]}`, finish, `{"choices":[],"usage":{"prompt_tokens":7}}`, "[DONE]"), "thought:Hm. usage:7 completed"},
		{200, stream(`{"choices":[{"delta":{"refusal":"No."}}]}`, finish), "text:No. refusal"},
		{200, stream(`{"choices":[{"delta":{"content":"A"}}]}`, `{"error":{"message":"Out of memory."}}`), "failed: Out of memory."},
		{200, stream(`{"choices":[{"delta":{"content":"A"},"finish_reason":"insufficient_system_resource"}]}`), "error model"},
		{200, stream(call(`{"function":{"name":"f","arguments":{"a":1}}}`), call(`{"function":{"name":"f","arguments":"{}"}}`), finish), `completed  [{  {f {"a":1}}} {  {f {}}}]`},
		{200, stream(call(`{"function":{"name":"f","arguments":"{\"a\":"}}`), call(`{"function":{"name":"f","arguments":"{}}"}}`), finish), `[{  {f {"a":{}}}}]`},
		{200, stream(`{"error":null,"choices":[{"delta":{"content":[{"type":"text","text":"A"}]}}]}`, finish), "text:A completed"},
		{200, stream(`{"choices":[{"delta":{"content":"A"}}]}`, `{"error":{"code":429,"message":"Slow down."}}`), "error rate-limit"},
		{200, stream(`{"choices":[{"delta":{"content":"A"}}]}`, "[DONE]"), "broke off before a finish_reason"},
		{200, `{"error":"Unexpected endpoint."}`, "not a stream of chat completions. Unexpected endpoint. (a baseURL often ends in /v1)"},
		{400, "Tools need\n--jinja.", "400: Tools need --jinja."},
		{422, `{"detail":"No such field."}`, "No such field."},
		{404, `{"error":"model not found"}`, "404: model not found"},
		{400, `{"error":{"code":400,"message":"the request exceeds the available context size"}}`, "error context"},
		{400, `{"message":"This model's maximum context length is 8 tokens"}`, "error context"},
		{400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, "error context [] The endpoint  answered 400: The input"},
		{401, `<html>`, "401: Unauthorized (it was sent no key"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		}))
		var seen string
		reply, outcome := newClient(route{url: server.URL}, nil).ask(t.Context(), question{}, func(e seam.Event) {
			if e.Usage != nil {
				e.Text = fmt.Sprint(*e.Usage.InputTokens)
			}
			if e.Text != "" {
				seen += string(e.Type) + ":" + e.Text + " "
			}
		})
		server.Close()
		var calls []string
		for _, c := range reply.toolCalls() {
			calls = append(calls, fmt.Sprintf("{%s  %v}", c.ID, c.Function))
		}
		expect.Contains(t, fmt.Sprintf("%s%s %s %v %s", seen, outcome.StopReason, outcome.Failure, calls, outcome.Diagnostic), c.want)
	}
}
