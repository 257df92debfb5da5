package codex

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzTurn(f *testing.F) {
	const seed = `{"method":"turn/started","params":{"threadId":"t","turn":{"id":"1"}}}
{"method":"item/agentMessage/delta","params":{"turnId":"1","itemId":"m","delta":"{\"a\":"}}
{"method":"item/completed","params":{"turnId":"1","item":{"type":"agentMessage","id":"m","text":"{\"a\":null}"}}}
{"method":"item/started","params":{"turnId":"1","item":{"type":"commandExecution","id":"c","command":"sh -c ls","commandActions":[{"type":"read","command":"ls","path":"/"}]}}}
{"id":1,"method":"item/permissions/requestApproval","params":{"turnId":"1","itemId":"c","permissions":{}}}
{"method":"item/completed","params":{"turnId":"1","item":{"type":"fileChange","id":"p","changes":[{"path":"a","kind":{"type":"add"},"diff":"x"}]}}}
{"method":"item/completed","params":{"threadId":"u","item":{"type":"mcpToolCall","id":"d","arguments":{},"result":{"content":[{"text":"x"}]}}}}
{"method":"thread/tokenUsage/updated","params":{"turnId":"1","tokenUsage":{"total":{"inputTokens":9},"last":{"inputTokens":9},"modelContextWindow":99}}}
{"method":"error","params":{"turnId":"1","error":{"message":"{}","codexErrorInfo":{"x":{"httpStatusCode":429}}}}}
{"method":"turn/completed","params":{"turn":{"id":"1","status":"completed"}}}`
	f.Add(seed)
	f.Add(`{"method":"turn/started","params":{"threadId":"t","turn":{"id":"1"}}}` + "\n" + `{"method":"turn/completed","params":{"turn":{"id":"1"}}}`)
	strict := makeStrict(json.RawMessage(`{"type":"object","properties":{"a":{"type":"array","items":{"type":"object","properties":{"b":{"type":"string"}}}}}}`))
	f.Fuzz(func(t *testing.T, input string) {
		s := &session{
			spec:         seam.Spec{Persist: true, Approve: func(context.Context, seam.Approval) bool { return true }},
			conversation: seam.Conversation{ID: "t"}, strict: strict, tokens: map[string]tokens{}, agents: map[string]string{},
		}
		turn := s.begin(t.Context(), "first", wiretest.Emit(t, input == seed))
		wiretest.Replay(t, input, wire.Handler{Notify: s.notified, Request: s.requested})
		if turn.ended.isSet() && s.outcome(turn).StopReason == "" {
			t.Error("the turn ended with no outcome")
		}
		s.finish(turn)
	})
}
