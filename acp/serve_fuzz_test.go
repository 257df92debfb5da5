package acp_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzDoor(f *testing.F) {
	const seed = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{"session":{"notices":{}}}}}
{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":"$DIR","mcpServers":[{"type":"http","name":"s","url":"u","headers":[]}]}}
{"jsonrpc":"2.0","id":3,"method":"session/set_config_option","params":{"sessionId":"$ID","configId":"model","value":"big"}}
{"jsonrpc":"2.0","id":4,"method":"session/prompt","params":{"sessionId":"$ID","prompt":[{"type":"text","text":"Hi"},{"type":"resource","resource":{"uri":"a","text":"b"}}]}}
{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"$ID"}}
{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":4}}
{"jsonrpc":"2.0","id":5,"method":"session/load","params":{"sessionId":"$ID","cwd":"$DIR","mcpServers":[]}}
{"jsonrpc":"2.0","id":6,"method":"session/list","params":{"cwd":"$DIR","cursor":""}}`
	f.Add(seed)
	dir := f.TempDir()
	service, err := seam.Open(seam.Options{Home: f.TempDir(), Env: []string{}})
	if err == nil {
		f.Cleanup(func() { _ = service.Close() })
		err = service.Register(seam.Backend{Name: "puppet", Provider: newPuppet(func(s scene) seam.Outcome { return s.say(s.message.Text) })})
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, input string) {
		output := wiretest.Visit(t, strings.ReplaceAll(input, "$DIR", dir), func(ctx context.Context, stream io.ReadWriteCloser) error {
			return acp.Serve(ctx, service, stream, seam.Request{Provider: "puppet"})
		})
		if input == seed && !strings.Contains(output, "end_turn") {
			t.Errorf("the seed ran no turn:\n%s", output)
		}
	})
}
