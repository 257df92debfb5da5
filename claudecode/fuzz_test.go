package claudecode

import (
	"context"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzTurn(f *testing.F) {
	const seed = `{"method":"message","params":{"type":"command_lifecycle","command_uuid":"u","state":"started"}}
{"method":"message","params":{"type":"system","subtype":"init","model":"m","mcp_servers":[{"name":"s","status":"failed"}]}}
{"method":"message","params":{"type":"stream_event","uuid":"1","event":{"type":"message_start","message":{"id":"r","usage":{"input_tokens":1}}}}}
{"method":"message","params":{"type":"stream_event","event":{"type":"message_delta","delta":{"text":"Hi","stop_reason":"max_tokens"}}}}
{"method":"message","params":{"type":"assistant","uuid":"2","message":{"id":"s","content":[{"type":"tool_use","id":"c","name":"Write","input":{"file_path":"a"}}]}}}
{"id":1,"method":"permit","params":{"tool":"Bash","input":{"command":"ls"},"toolUseID":"c"}}
{"method":"message","params":{"type":"user","message":{"content":[{"tool_use_id":"c","content":"ok"}]},"tool_use_result":{"type":"create","content":"x"}}}
{"method":"message","params":{"type":"result","terminal_reason":"completed","modelUsage":{"m":{"inputTokens":1,"costUSD":1,"contextWindow":9}}}}
{"method":"message","params":{"type":"command_lifecycle","command_uuid":"u","state":"completed"}}`
	f.Add(seed)
	f.Fuzz(func(t *testing.T, input string) {
		turn := newTurn(t.Context(), "/", wiretest.Emit(t, input == seed))
		turn.unfinished["u"] = &pending{messageID: "first"}
		s := &session{
			spec: seam.Spec{Persist: true, Permission: seam.WorkspaceWrite, Approve: func(context.Context, seam.Approval) bool { return true }},
			turn: turn, tools: newTunnel(nil), meter: meter{known: true},
		}
		_ = s.tools.Close() // What comes through it is the MCP door's to decode.
		wiretest.Replay(t, input, wire.Handler{Notify: s.onNotification, Request: s.onRequest})
		if turn.ending().StopReason == "" {
			t.Error("the turn has no outcome")
		}
	})
}
