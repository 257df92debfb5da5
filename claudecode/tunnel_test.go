package claudecode_test

import (
	"bytes"
	"encoding/json"
	"io"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A tardy stream never delivers the first answer to an MCP initialize.
type tardy struct {
	io.ReadWriteCloser
	answers *atomic.Int32
}

func (s tardy) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(`"serverInfo"`)) && s.answers.Add(1) == 1 {
		return len(line), nil
	}
	return s.ReadWriteCloser.Write(line)
}

func TestABusyGatewayStillOffersItsTools(t *testing.T) {
	t.Parallel()
	c := newChild(t, scripted.Steps(scripted.Say("Hello.")))
	c.spec.Tools = []seam.Tool{{Name: "weather", InputSchema: json.RawMessage(`{"type":"object"}`)}}
	launch, answers := c.spec.Launch, new(atomic.Int32)
	c.spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		stream, err := launch(argv, env...)
		return tardy{stream, answers}, err
	}
	expect.Equal(t, "whether the tool is offered", c.complete("Hi.").Offers("weather"), true)
	expect.Equal(t, "the answers to initialize", answers.Load(), 2)
}
