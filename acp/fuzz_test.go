package acp

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzTurn(f *testing.F) {
	const seed = `{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c","kind":"edit","rawInput":{"command":"ls"},"locations":[{"path":"/a"}]}}}
{"id":1,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c"},"options":[{"optionId":"y","kind":"allow_once"}]}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"type":"diff","path":"/a","oldText":"a\n","newText":"b"}]}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"type":"text","text":"Hi"},"_meta":{"reset":true}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"usage_update","used":1,"size":9,"cost":{"amount":1,"currency":"USD"}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"config_option_update","configOptions":[{"id":"m","category":"mode","currentValue":"a","options":[{"options":[{"value":"a"}]}]}]}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"429"}}}}`
	f.Add(seed, `{"stopReason":"end_turn","usage":{"totalTokens":3,"inputTokens":1,"cachedReadTokens":1}}`)
	f.Add(seed, `{"code":-32603,"message":"{\"error\":{\"message\":\"401\"}}","data":{"details":"x"}}`)
	f.Fuzz(func(t *testing.T, input, answer string) {
		s := &session{command: []string{"agent"}, spec: seam.Spec{Approve: func(context.Context, seam.Approval) bool { return true }}}
		turn := s.begin(t.Context(), "first", wiretest.Emit(t, input == seed))
		wiretest.Replay(t, input, wire.Handler{Notify: s.notified, Request: s.requested})
		var response protocol.PromptResponse
		var refusal *wire.Error
		if _ = json.Unmarshal([]byte(answer), &response); response.StopReason == "" {
			_ = json.Unmarshal([]byte(answer), &refusal)
		}
		if s.conclude(turn, response, refusal).StopReason == "" {
			t.Error("the turn has no outcome")
		}
		s.finish(turn)
	})
}
