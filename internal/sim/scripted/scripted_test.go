package scripted

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// That the runtimes understand the replies is shown on the real ones, in conformance.

func serve(t *testing.T, script Script) *Server {
	t.Helper()
	server, err := Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func post(ctx context.Context, server *Server, dialect Dialect, body string) (status int, header http.Header, text string) {
	path := "/v1/" + string(dialect)
	if dialect == Gemini {
		path = "/v1beta/models/m:streamGenerateContent?alt=sse"
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+path, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(data)
}

func TestDialectsParseAlike(t *testing.T) {
	want := []Message{
		{Role: User, Text: "look", Images: []Image{{MediaType: "image/png", Data: []byte("png")}}},
		{Role: Assistant, Call: "see", CallID: "c1", Text: "{}"},
		{Role: ToolResult, CallID: "c1", Text: "seen"},
		{Role: User, Text: "again"},
	}
	for dialect, body := range map[Dialect]string{
		Responses: `{"model":"m","max_output_tokens":7,"reasoning":{"effort":"low"},"instructions":"one",
			"tools":[{"type":"namespace","name":"mcp__gw","tools":[{"type":"function","name":"see"}]}],"input":[
			{"role":"user","content":[{"type":"input_text","text":"look"},{"type":"input_image","image_url":"data:image/png;base64,cG5n"}]},
			{"type":"function_call","call_id":"c1","name":"see","arguments":"{}"},
			{"type":"function_call_output","call_id":"c1","output":"seen"},
			{"role":"user","content":"again"},{"role":"developer","content":"two"}]}`,
		Messages: `{"model":"m","max_tokens":7,"output_config":{"effort":"low"},"system":"one","tools":[{"name":"mcp__gw__see"}],"messages":[
			{"role":"user","content":[{"type":"text","text":"look"},{"type":"image","source":{"media_type":"image/png","data":"cG5n"}}]},
			{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"see","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"seen"},{"type":"text","text":"again"}]},
			{"role":"system","content":"two"}]}`,
		Chat: `{"model":"m","max_tokens":7,"reasoning_effort":"low","tools":[{"function":{"name":"mcp__gw__see"}}],"messages":[
			{"role":"system","content":"one"},
			{"role":"user","content":[{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}}]},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c1","function":{"name":"see","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"seen"},
			{"role":"user","content":"again"},{"role":"system","content":"two"}]}`,
		Gemini: `{"generationConfig":{"maxOutputTokens":7,"thinkingConfig":{"thinkingLevel":"LOW"}},
			"systemInstruction":{"parts":[{"text":"one"},{"text":"two"}]},"tools":[{"functionDeclarations":[{"name":"mcp__gw__see"}]}],"contents":[
			{"role":"user","parts":[{"text":"look"},{"inlineData":{"mimeType":"image/png","data":"cG5n"}}]},
			{"role":"model","parts":[{"text":"hmm","thought":true},{"functionCall":{"id":"c1","name":"see","args":{}}}]},
			{"role":"user","parts":[{"functionResponse":{"id":"c1","response":{"output":"seen"}}},{"text":"again"}]}]}`,
	} {
		server := serve(t, Steps(Say("a"), Say("§")))
		if status, _, text := post(t.Context(), server, dialect, body); status != http.StatusOK || !strings.Contains(text, "§") {
			t.Fatalf("%s: %d %s; want the second step", dialect, status, text)
		}
		r := server.Requests()[0]
		if !reflect.DeepEqual(r.Messages, want) {
			t.Errorf("%s: messages %+v", dialect, r.Messages)
		}
		if r.Model != "m" || r.Effort != "low" || r.MaxOutputTokens != 7 || r.System != "one\ntwo" {
			t.Errorf("%s: model %q, effort %q, limit %d, system %q", dialect, r.Model, r.Effort, r.MaxOutputTokens, r.System)
		}
		if !r.Offers("see") || !r.Offers("mcp__gw__see") || r.Offers("ee") {
			t.Errorf("%s: tools %+v", dialect, r.Tools)
		}
		if r.Since("again").Step() != 0 || r.Since("look").Step() != 1 || r.Since("seen") != nil {
			t.Errorf("%s: Since does not cut at the user's message", dialect)
		}
	}
}

func TestStrictSchemas(t *testing.T) {
	holding := func(schema string) string {
		return `{"type":"object","properties":{"a":` + schema + `},"required":["a"],"additionalProperties":false}`
	}
	server := serve(t, Steps(Say("fine")))
	for schema, problem := range map[string]string{
		holding(`{"type":["string","null"]}`): "",
		`{"type":"array","items":{}}`:         "root must be",
		`{"type":"object"}`:                   "additionalProperties",
		`{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}`: "lacks a",
		holding(`{"type":"array","items":{"anyOf":[{"type":["object","null"]}]}}`):            "#/properties/a/items/anyOf/0",
		holding(`{"oneOf":[]}`): "oneOf",
		holding(`true`):         "must have a type",
	} {
		status, _, text := post(t.Context(), server, Responses, `{"text":{"format":{"strict":true,"schema":`+schema+`}}}`)
		if (status == http.StatusBadRequest) != (problem != "") || !strings.Contains(text, problem) {
			t.Errorf("%s: %d %s; want %q", schema, status, text, problem)
		}
		if status, _, text := post(t.Context(), server, Responses, `{"text":{"format":{"schema":`+schema+`}}}`); status != http.StatusOK {
			t.Errorf("%s, not sent as strict: %d %s", schema, status, text)
		}
	}
}

func TestErrorsCarryHeaders(t *testing.T) {
	server := serve(t, Steps(RateLimit(9)))
	for _, dialect := range []Dialect{Responses, Messages, Chat, Gemini} {
		status, header, text := post(t.Context(), server, dialect, "{}")
		if status != http.StatusTooManyRequests || header.Get("Retry-After") != "9" || !json.Valid([]byte(text)) {
			t.Errorf("%s: %d %v %s", dialect, status, header, text)
		}
		if status, _, _ := post(t.Context(), server, dialect, "not json"); status != http.StatusBadRequest {
			t.Errorf("%s: a broken body got %d", dialect, status)
		}
	}
}

func TestHoldEndsOnReleaseOrDeparture(t *testing.T) {
	for dialect, last := range map[Dialect]string{Responses: "response.completed", Messages: "message_stop", Chat: "[DONE]", Gemini: "finishReason"} {
		for _, released := range []bool{true, false} {
			release, answer := make(chan struct{}), make(chan string)
			server := serve(t, Steps(Reply{Text: "partial", Hold: release}))
			ctx, leave := context.WithCancel(t.Context())
			go func() {
				_, _, text := post(ctx, server, dialect, `{"stream":true}`)
				answer <- text
			}()
			r, err := server.Wait(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			if released {
				close(release)
			} else {
				leave()
			}
			<-r.Done
			if text := <-answer; strings.Contains(text, last) != released {
				t.Errorf("%s, released %v: %s", dialect, released, text)
			}
			leave()
		}
	}
}

func TestPiecesKeepCharactersWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		cut := pieces(text)
		for _, piece := range cut {
			if piece == "" || !utf8.ValidString(piece) {
				t.Fatalf("bad piece %q", piece)
			}
		}
		if strings.Join(cut, "") != text || utf8.RuneCountInString(text) > 1 && len(cut) < 2 {
			t.Fatalf("pieces %q", cut)
		}
	})
}
