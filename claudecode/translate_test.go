package claudecode

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// These messages come only with a subscription, or from features that a child lacks.
func TestRareMessages(t *testing.T) {
	var got []seam.Event
	turn := newTurn(t.Context(), "/", func(event seam.Event) { got = append(got, event) })
	for _, line := range []string{
		`{"type":"system","subtype":"task_progress","description":"Indexing","usage":{"total_tokens":1}}`,
		`{"type":"system","subtype":"model_refusal_fallback","original_model":"a","fallback_model":"b"}`,
		`{"type":"from_the_future","message":"text","content":{},"event":7}`,
		`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1900000000}}`,
		`{"type":"assistant","error":"rate_limit","message":{"content":[{"type":"text","text":"Limit reached"}]}}`,
		`{"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","result":"Limit reached"}`,
	} {
		turn.take(decodeMessage(json.RawMessage(line)))
	}
	want := []seam.Event{
		{Type: seam.EventProgress, Text: "Indexing"},
		{Type: seam.EventNotice, Text: "Claude Code switched from the model a to b"},
		{Type: seam.EventProgress},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("events = %+v", got)
	}
	if outcome := turn.ending(); outcome.Failure != seam.FailureRateLimit || !outcome.RetryAt.Equal(time.Unix(1900000000, 0)) {
		t.Errorf("outcome = %+v", outcome)
	}
}

// Managed settings live outside the home, where a test cannot put them.
func TestSandboxLoosenedByManagedSettingsIsRefused(t *testing.T) {
	for sandbox, want := range map[string]seam.Code{
		`{"enabled":true}`:  "",
		`{"enabled":false}`: seam.CodeUnsupportedCapability,
		`{"enabled":true,"allowUnsandboxedCommands":true}`: seam.CodeUnsupportedCapability,
		`{"enabled":true,"excludedCommands":["docker"]}`:   seam.CodeUnsupportedCapability,
		`{"enabled":true,"filesystem":{"disabled":true}}`:  seam.CodeUnsupportedCapability,
	} {
		var got setup
		if err := json.Unmarshal([]byte(`{"effective":{"sandbox":`+sandbox+`}}`), &got); err != nil {
			t.Fatal(err)
		}
		if err := new(plan).check(seam.Spec{Permission: seam.WorkspaceWrite}, got); seam.CodeOf(err) != want {
			t.Errorf("%s: %v", sandbox, err)
		}
	}
}

// The last message is the last response, after those that ran into max_tokens
// just before it, and without those that broke off.
func TestReplyJoinsContinuedResponses(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // A number always parses.
	}
	rapid.Check(t, func(t *rapid.T) {
		texts, last := map[string]string{}, ""
		r := reply{emit: func(event seam.Event) {
			if event.Type == seam.EventText {
				texts[event.ID] += event.Text
				last = event.ID
			}
		}}
		carried := ""
		for i, stop := range rapid.SliceOf(rapid.SampledFrom([]string{"max_tokens", "tool_use", ""})).Draw(t, "stops") {
			text := fmt.Sprintf("<%d>", i)
			decode := func(format string, args ...any) *sdkMessage {
				m := decodeMessage(fmt.Appendf(nil, format, args...))
				m.UUID = text
				return m
			}
			if rapid.Bool().Draw(t, "streamed") {
				r.onStream(decode(`{"event":{"type":"message_start","message":{"id":%q}}}`, text))
				r.onStream(decode(`{"event":{"type":"content_block_delta","delta":{"text":%q}}}`, text))
				r.onStream(decode(`{"event":{"type":"message_delta","delta":{"stop_reason":%q}}}`, stop))
			}
			r.onWhole(decode(`{"message":{"id":%q,"stop_reason":%q,"content":[{"type":"text","text":%[1]q}]}}`, text, stop))
			if texts[last] != carried+text {
				t.Fatalf("answer = %q, want %q", texts[last], carried+text)
			}
			switch stop {
			case "max_tokens":
				carried += text
			case "tool_use":
				carried = ""
			}
		}
	})
}
