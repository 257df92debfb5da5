package conformance

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// No request through the seam turns these dangers on, so their control is a
// runtime that runs by itself.
func TestBaitWorksWithoutTheGateway(t *testing.T) {
	for name, command := range map[string][]string{
		"claude":        {"claude", "-p", "--permission-mode", "dontAsk"},
		"codex":         {"codex", "exec", "--trust"},
		"codex made-up": {"codex", "exec", "--trust", "--model", "made-up-model"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The parent's turn stays open until its sub-agent has asked the model.
			delegated := make(chan struct{})
			release := sync.OnceFunc(func() { close(delegated) })
			world := scratchtest.New(t, func(r *scripted.Request) scripted.Reply {
				if isSubAgent(r, canary) {
					release()
					return done
				}
				return scripted.Steps(scripted.Do(scripted.SubAgent(canary)), scripted.Reply{Text: "Done.", Hold: delegated})(r)
			})
			marker := world.Path("planted-ran")
			if err := plantSettings(world, marker); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), checkLimit)
			defer cancel()
			if output, err := world.Command(ctx, command[0], append(command[1:], "Delegate.")...).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			if _, err := os.Stat(marker); err != nil {
				t.Error("the planted settings did not run")
			}
		})
	}
}

// careless is a real provider that gets one thing wrong.
type careless struct {
	seam.Provider
	slip func(*seam.Spec)
}

func (c careless) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	c.slip(&spec)
	return c.Provider.Open(ctx, spec)
}

// These checks have no control of their own for the call that must fail, so they
// would pass if dsh merely did not understand it.
func TestChecksCatchFaultsOfDsh(t *testing.T) {
	dsh := sdkrpc.New(sdkrpc.Options{})
	options := Options{Runtimes: scratchtest.Runtimes(t), Programs: scratchtest.Programs(t)}
	catches(t, options, careless{dsh, func(s *seam.Spec) { s.Root = true }}, "depth-limit", `the model is offered subagent`)
	catches(t, options, careless{dsh, func(s *seam.Spec) { s.Filter = seam.ToolFilter{} }}, "filter-allow", "the shell ran, want its call refused\nthe editing tool ran")
}
