package bridge_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzMCPDoor(f *testing.F) {
	const seed = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"h","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"subagent","arguments":{"description":"d","prompt":"p"},"_meta":{"progressToken":1}}}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"send_message","arguments":{"agent_id":"$ID","message":"m","wait":true}}}
{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"read_result","arguments":{"agent_id":"$ID","offset":1}}}
{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"subagent","arguments":{"description":"d","prompt":"p","output_schema":{"type":"object"}}}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5}}`
	f.Add(seed)
	home := f.TempDir()
	able := puppet{turns: make(chan *turn), capabilities: seam.Capabilities{OutputSchema: true, Continuable: true, Permissions: []seam.Permission{seam.ReadOnly}}}
	go func() {
		for turn := range able.turns {
			turn.answer(`{"said":"it"}`)
		}
	}()
	gateway, err := bridge.Open(bridge.Options{Home: home, Env: []string{"HOME=" + home}})
	if err == nil {
		f.Cleanup(func() { _ = gateway.Close(); close(able.turns) })
		err = gateway.Register(seam.Backend{Name: "able", Provider: able})
	}
	if err != nil {
		f.Fatal(err)
	}
	options := bridge.MCPOptions{Defaults: seam.Request{Provider: "able", Workspace: f.TempDir()}}
	f.Fuzz(func(t *testing.T, input string) {
		output := wiretest.Visit(t, input, func(ctx context.Context, stream io.ReadWriteCloser) error {
			return gateway.ServeMCP(ctx, stream, options)
		})
		if input == seed && (!strings.Contains(output, "said") || strings.Contains(output, "isError")) {
			t.Errorf("a call of the seed failed:\n%s", output)
		}
	})
}
