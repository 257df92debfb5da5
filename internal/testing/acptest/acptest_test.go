package acptest

import (
	"fmt"
	"testing"
)

func TestCheckerTellsValidFramesFromInvalid(t *testing.T) {
	if testing.Short() {
		t.Skip("needs the official schema")
	}
	const update = `"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":%s}}`
	for members, valid := range map[string]bool{
		`"id":1,"result":{"stopReason":"end_turn"}`:                                 true,
		`"id":1,"result":{"stopReason":"error"}`:                                    false,
		`"id":"1","result":{"stopReason":"end_turn"}`:                               false,
		`"id":1,"error":{"code":-32603,"message":"m"}`:                              true,
		`"id":1,"error":{"code":"bad","message":"m"}`:                               false,
		`"id":1,"result":{},"error":{"code":1,"message":"m"}`:                       false,
		`"id":2,"method":"session/new","params":{"cwd":"/","mcpServers":[]}`:        true,
		`"id":2,"method":"session/new","params":{"cwd":"/","mcpServers":null}`:      false,
		`"id":2,"method":"session/cancel","params":{"sessionId":"s"}`:               false,
		`"method":"_private","params":7`:                                            true,
		fmt.Sprintf(update, `"plan","entries":[]`):                                  true,
		fmt.Sprintf(update, `"agent_message_chunk","content":{"type":"text"}`):      false,
		fmt.Sprintf(update, `"tool_call","toolCallId":"c","title":"t","kind":"sh"`): false,
	} {
		checker := NewChecker(t)
		checker.Received([]byte(`{"jsonrpc":"2.0","id":1,"method":"session/prompt"}`))
		if err := checker.check([]byte(`{"jsonrpc":"2.0",` + members + `}`)); (err == nil) != valid {
			t.Errorf("%s: got %v, want valid: %v", members, err, valid)
		}
	}
}
