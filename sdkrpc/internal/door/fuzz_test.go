package door

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/wiretest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func FuzzDoor(f *testing.F) {
	const seed = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"cwd":".","provider":"able","model":"m","maxTokens":9}}
{"jsonrpc":"2.0","id":2,"method":"session/prompt","params":{"sessionId":"s","contentBlocks":[{"type":"text","text":"Hi"}]}}
{"jsonrpc":"2.0","id":3,"method":"session/wait","params":{"sessionId":"s"}}
{"jsonrpc":"2.0","id":4,"method":"session/working-directory/set","params":{"sessionId":"t","path":"."}}
{"jsonrpc":"2.0","id":5,"method":"session/prompt","params":{"sessionId":"t","contentBlocks":[{"type":"text"},{"type":"image","data":"R0lGODlh"}]}}
{"jsonrpc":"2.0","id":6,"method":"shutdown","params":{}}`
	f.Add(seed)
	defaults := seam.Request{Workspace: f.TempDir()}
	service, err := seam.Open(seam.Options{Home: f.TempDir(), Env: []string{}})
	if err == nil {
		f.Cleanup(func() { _ = service.Close() })
		err = service.Register(seam.Backend{Name: "able", Provider: &agent{play: echo, capabilities: seam.Capabilities{Model: true, MaxOutputTokens: true, Images: true}}})
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, input string) {
		output := wiretest.Visit(t, input, func(ctx context.Context, stream io.ReadWriteCloser) error {
			return Serve(ctx, service, stream, defaults)
		})
		if input == seed && !strings.Contains(output, "completed") {
			t.Errorf("the seed ran no turn:\n%s", output)
		}
	})
}
