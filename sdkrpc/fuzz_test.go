package sdkrpc

import (
	"context"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzTurn(f *testing.F) {
	const seed = `{"method":"session.event","params":{"event":{"type":"agent/inbox/spliced","data":{"inserted":[{}]}}}}
{"method":"session.event","params":{"event":{"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"Hi"}}}}}
{"method":"session.event","params":{"event":{"type":"tool/call","data":{"callId":"c","name":"read","arguments":"{\"file_path\":\"a\"}"}}}}
{"id":1,"method":"tool/admit","params":{"callId":"c","target":"/a"}}
{"method":"tool.changed","params":{"callId":"c","path":"a","hunks":[{"oldStart":1,"newLines":1,"lines":["+x"]}]}}
{"method":"session.event","params":{"event":{"type":"tool/result","data":{"message":{"content":[{"toolCallId":"c","content":[{"type":"text","text":"x"}]}]}}}}}
{"method":"subagent.started","params":{"childSessionId":"u"}}
{"method":"session.event","params":{"sessionId":"u","event":{"type":"assistant/message","data":{"usage":{"inputTokens":1}}}}}
{"method":"session.event","params":{"event":{"type":"turn/end","seq":9,"data":{"reason":{"kind":"error","error":{"code":"QUOTA","providerRetryAfterMs":1}}}}}}
{"method":"session.status","params":{"status":"idle"}}`
	f.Add(seed)
	f.Fuzz(func(t *testing.T, input string) {
		s := &pinnedSession{spec: seam.Spec{Approve: func(context.Context, seam.Approval) bool { return true }}}
		turn := s.begin(t.Context(), "first", wiretest.Emit(t, input == seed))
		wiretest.Replay(t, input, wire.Handler{Notify: s.notified, Request: s.requested})
		if s.conclude(turn).StopReason == "" {
			t.Error("the turn has no outcome")
		}
		s.finish(turn)
	})
}
