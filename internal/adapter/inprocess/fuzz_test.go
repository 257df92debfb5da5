package inprocess

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// What was streamed is the reply, and a stream counts only if it says that it has finished.
func FuzzStream(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"reasoning":"a","content":[{"text":"b"}],"tool_calls":[{"index":0,"id":"c","function":{"name":"d","arguments":{}},"extra_content":{}}]}}]}` + "\n\n" +
		`data: {"choices":[{"delta":{"content":"e"},"finish_reason":"length"}],"usage":{"prompt_tokens":1}}` + "\n\ndata: [DONE]\n\n")
	f.Add(`data: {"error":{"message":"a","code":429}}` + "\n\n")
	f.Add(`{"error":"a"}`)
	f.Fuzz(func(t *testing.T, stream string) {
		streamed := ""
		r := reply{emit: func(event driver.Event) {
			if _, err := json.Marshal(event); err != nil {
				t.Errorf("%+v cannot be stored: %v", event, err)
			} else if event.Type == driver.EventText {
				streamed += event.Text
			}
		}}
		failed := r.listen(&http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(stream))})
		expect.Equal(t, "the streamed text", streamed, r.text.String())
		if _, err := json.Marshal(r.toolCalls()); err != nil || failed == nil && r.finish == "" {
			t.Errorf("it finished with %q, and its calls encode with %v", r.finish, err)
		}
	})
}

// Any events, with any memos, fold into a conversation in which each call has an id of its own and then its result.
func FuzzHistory(f *testing.F) {
	call, _ := json.Marshal(driver.Event{Type: driver.EventToolCall, ID: "c", Tool: &driver.ToolCall{Name: "a b", Input: []byte("[]")}, Memo: []byte(`{"extra":{}}`)})
	f.Add(`{"type":"message","id":"m","text":"a"}{"type":"thought","text":"b","memo":{"asReasoning":true}}` + string(call) +
		`{"type":"notice","memo":{"retracted":true,"withdrawn":"m","noPictures":true,"compaction":{"summary":"s","kept":["m"],"recent":2}}}` + string(call))
	f.Fuzz(func(t *testing.T, events string) {
		var h history
		for decoder := json.NewDecoder(strings.NewReader(events)); ; {
			var event driver.Event
			if decoder.Decode(&event) != nil {
				break
			}
			h.add(event)
		}
		var due []string
		used := map[string]bool{"": true}
		for _, m := range h.messages("", manner{}) {
			if len(due) > 0 {
				expect.Equal(t, "the result after a call", m.CallID, due[0])
				due = due[1:]
			}
			for _, c := range m.Calls {
				if used[c.ID] || !json.Valid([]byte(c.Function.Arguments)) || notInName.MatchString(c.Function.Name) {
					t.Errorf("a server would refuse the call %+v", c)
				}
				used[c.ID], due = true, append(due, c.ID)
			}
		}
		expect.Equal(t, "calls with no result", len(due), 0)
	})
}
