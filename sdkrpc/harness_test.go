package sdkrpc

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A bench runs the real dsh behind the seam, in a scratch world.
type bench struct {
	*scratch.World
	t       *testing.T
	backend seam.Backend
	tools   []seam.Tool
}

// newBench scripts the model with the replies for each prompt.
func newBench(t *testing.T, replies map[string][]scripted.Reply) *bench {
	t.Helper()
	t.Parallel()
	world := scratchtest.New(t, func(r *scripted.Request) scripted.Reply {
		for _, message := range slices.Backward(r.Messages) {
			if steps, ok := replies[message.Text]; ok && message.Role == scripted.User {
				return scripted.Steps(steps...)(r.Since(message.Text))
			}
		}
		return scripted.Say("Done.")
	})
	return &bench{World: world, t: t, backend: seam.Backend{Name: "dsh", Provider: New(Options{})}}
}

func (b *bench) service() *seam.Service {
	b.t.Helper()
	return openService(b.t, b.backend, seam.Options{
		Home: b.GatewayHome, Env: b.Env, Tools: func(*seam.Caller, seam.Reach) []seam.Tool { return b.tools },
	})
}

func openService(t *testing.T, backend seam.Backend, options seam.Options) *seam.Service {
	t.Helper()
	service, err := seam.Open(options)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, service.Close()) })
	expect.NoError(t, service.Register(backend))
	return service
}

func (b *bench) run(ctx context.Context, request seam.Request) (seam.Result, error) {
	request.Provider = b.backend.Name
	return b.service().Person(b.Workspace).Run(ctx, request)
}

func (b *bench) chat(options seam.ChatOptions) *seam.Chat {
	b.t.Helper()
	options.Request.Provider, options.Request.Workspace = b.backend.Name, b.Workspace
	chat, err := b.service().NewChat(b.t.Context(), "test", options)
	expect.NoError(b.t, err)
	b.t.Cleanup(func() { expect.NoError(b.t, chat.Close()) })
	return chat
}

// prompt completes one turn, and returns its events by type.
func (b *bench) prompt(chat *seam.Chat, text string) map[seam.EventType][]seam.Event {
	b.t.Helper()
	events := map[seam.EventType][]seam.Event{}
	result, err := chat.Prompt(b.t.Context(), seam.Message{Text: text}, func(event seam.Event) {
		events[event.Type] = append(events[event.Type], event)
	})
	ended(b.t, result, err, seam.Completed, "")
	return events
}

func (b *bench) write(name, content string) {
	b.t.Helper()
	expect.NoError(b.t, b.WriteFile(name, content))
}

// configure writes a file of the user's dsh home.
func (b *bench) configure(name, content string) {
	b.t.Helper()
	b.write(filepath.Join(b.DshHome, name), content)
}

func (b *bench) lastRequest() *scripted.Request {
	requests := b.Model.Requests()
	return requests[len(requests)-1]
}

func ended(t *testing.T, result seam.Result, err error, reason seam.StopReason, failure seam.Failure) {
	t.Helper()
	if err != nil || result.StopReason != reason || result.Failure != failure {
		t.Fatalf("the turn ended with %+v, %v; want %s %s", result.Outcome, err, reason, failure)
	}
}

func refused(t *testing.T, err error, code seam.Code, parts ...string) {
	t.Helper()
	if seam.CodeOf(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	expect.Contains(t, err.Error(), parts...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
