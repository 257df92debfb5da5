package codex

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A bench runs the real Codex in a scratch world, with no seam in between.
type bench struct {
	*scratch.World
	t    *testing.T
	spec seam.Spec
}

func newBench(t *testing.T, permission seam.Permission, replies ...scripted.Reply) *bench {
	t.Helper()
	return newScriptedBench(t, permission, scripted.Steps(append(replies, scripted.Say("done"))...))
}

func newScriptedBench(t *testing.T, permission seam.Permission, script scripted.Script) *bench {
	t.Helper()
	world := scratchtest.New(t, script)
	b, declared := &bench{World: world, t: t}, pinnedProtocol(t)
	b.spec = seam.Spec{
		Workspace: world.Workspace, Scratch: t.TempDir(), Permission: permission,
		Env:     append(slices.Clone(world.Env), environ.ChildMarker+"=marker"),
		Hidden:  []string{"OPENAI_API_KEY"},
		Approve: func(context.Context, seam.Approval) bool { return false },
		Launch: func(argv []string, env ...string) (io.ReadWriteCloser, error) {
			process, err := proc.Start(proc.Command{Argv: argv, Dir: world.Workspace, Env: slices.Concat(b.spec.Env, env)})
			return declared.checkSent(t, process), err
		},
	}
	return b
}

func (b *bench) write(name, content string) {
	b.t.Helper()
	expect.NoError(b.t, b.WriteFile(name, content))
}

func (b *bench) config() string {
	b.t.Helper()
	data, err := os.ReadFile(b.CodexConfig)
	expect.NoError(b.t, err)
	return string(data)
}

// configure adds top-level lines to the user's config.toml.
func (b *bench) configure(lines ...string) {
	b.t.Helper()
	b.write(b.CodexConfig, strings.Join(lines, "\n")+"\n"+b.config())
}

func (b *bench) open() seam.Session {
	b.t.Helper()
	return openSession(b.t, New(Options{}), b.spec)
}

// run completes one turn of a new session.
func (b *bench) run() *transcript {
	b.t.Helper()
	session := b.open()
	got := runTurn(b.t.Context(), session, nil)
	expect.NoError(b.t, session.Close())
	got.expect(b.t, seam.Completed, "")
	return got
}

func (b *bench) lastRequest() *scripted.Request {
	requests := b.Model.Requests()
	return requests[len(requests)-1]
}

func openSession(t *testing.T, provider seam.Provider, spec seam.Spec) seam.Session {
	t.Helper()
	session, err := provider.Open(t.Context(), spec)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// A transcript is all that one turn gave.
type transcript struct {
	seam.Outcome
	err error

	mu     sync.Mutex
	events []seam.Event
}

func runTurn(ctx context.Context, session seam.Session, watch func(seam.Event)) *transcript {
	got := new(transcript)
	got.Outcome, got.err = session.Turn(ctx, seam.Message{ID: rand.Text(), Text: "Go."}, func(event seam.Event) {
		got.mu.Lock()
		defer got.mu.Unlock()
		got.events = append(got.events, event)
		if watch != nil {
			watch(event)
		}
	})
	return got
}

func (tr *transcript) expect(t *testing.T, reason seam.StopReason, failure seam.Failure) {
	t.Helper()
	if tr.err != nil || tr.StopReason != reason || tr.Failure != failure {
		t.Fatalf("the turn ended with %+v, %v; want %s %s", tr.Outcome, tr.err, reason, failure)
	}
}

func (tr *transcript) of(kind seam.EventType) []seam.Event {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tr.events), func(event seam.Event) bool { return event.Type != kind })
}

// texts joins the pieces that share an ID.
func (tr *transcript) texts(kind seam.EventType) []string {
	var texts []string
	last := ""
	for _, event := range tr.of(kind) {
		if event.ID == "" || event.ID != last {
			texts = append(texts, "")
		}
		texts[len(texts)-1] += event.Text
		last = event.ID
	}
	return texts
}

func (tr *transcript) inputTokens() (sum int64) {
	for _, event := range tr.of(seam.EventUsage) {
		sum += *event.Usage.InputTokens
	}
	return sum
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
