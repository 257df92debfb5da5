package claudecode_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type object = map[string]any

// A child is real Claude Code in a scratch world, driven through the provider
// contract with no seam in between.
type child struct {
	*scratch.World
	t       *testing.T
	ctx     context.Context
	options claudecode.Options
	spec    seam.Spec
	session seam.Session
	// onEvent, if set, sees each event as it is emitted.
	onEvent func(seam.Event)

	mu     sync.Mutex
	events []seam.Event // Of the latest turn.
	asked  []seam.Approval
}

func newChild(t *testing.T, script scripted.Script) *child {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	c := &child{World: scratchtest.New(t, script), t: t, ctx: ctx}
	c.spec = seam.Spec{
		Workspace: c.Workspace, Scratch: t.TempDir(), Env: slices.Clone(c.Env),
		Hidden: []string{"ANTHROPIC_API_KEY"}, Permission: seam.ReadOnly,
		Approve: func(_ context.Context, approval seam.Approval) bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.asked = append(c.asked, approval)
			return false
		},
		Launch: func(argv []string, env ...string) (io.ReadWriteCloser, error) {
			return proc.Start(proc.Command{Argv: argv, Dir: c.spec.Workspace, Env: slices.Concat(c.spec.Env, env)})
		},
	}
	return c
}

func (c *child) setenv(entries ...string) { c.spec.Env = append(c.spec.Env, entries...) }

func (c *child) write(name, content string) {
	c.t.Helper()
	expect.NoError(c.t, c.WriteFile(name, content))
}

func (c *child) userSettings(content string) {
	c.t.Helper()
	c.write(filepath.Join(c.Home, ".claude", "settings.json"), content)
}

func (c *child) open() error {
	session, err := claudecode.New(c.options).Open(c.ctx, c.spec)
	if err == nil {
		c.session = session
		c.t.Cleanup(func() { _ = session.Close() })
	}
	return err
}

func (c *child) turn(ctx context.Context, message seam.Message) seam.Outcome {
	c.t.Helper()
	if c.session == nil {
		expect.NoError(c.t, c.open())
	}
	stop := context.AfterFunc(c.ctx, func() { _ = c.session.Close() })
	defer stop()
	c.events = nil
	outcome, err := c.session.Turn(ctx, message, func(event seam.Event) {
		c.mu.Lock()
		c.events = append(c.events, event)
		c.mu.Unlock()
		if c.onEvent != nil {
			c.onEvent(event)
		}
	})
	expect.NoError(c.t, err)
	return outcome
}

func message(text string) seam.Message { return seam.Message{ID: uuid.NewString(), Text: text} }

// complete runs a turn that must succeed, and returns the model's last request.
func (c *child) complete(text string) *scripted.Request {
	c.t.Helper()
	if outcome := c.turn(c.ctx, message(text)); outcome.StopReason != seam.Completed {
		c.t.Fatalf("the turn ended with %+v", outcome)
	}
	requests := c.Model.Requests()
	return requests[len(requests)-1]
}

func (c *child) eventsOf(kind seam.EventType) []seam.Event {
	return slices.DeleteFunc(slices.Clone(c.events), func(event seam.Event) bool { return event.Type != kind })
}

// spent is the turn's last report of usage, with the earlier ones' tokens added.
func (c *child) spent() seam.Event {
	reports := c.eventsOf(seam.EventUsage)
	var input, cached, output int64
	for _, report := range reports {
		input += *report.Usage.InputTokens
		cached += *report.Usage.CachedInputTokens
		output += *report.Usage.OutputTokens
	}
	last := reports[len(reports)-1]
	last.Usage = &seam.Usage{InputTokens: &input, CachedInputTokens: &cached, OutputTokens: &output, CostUSD: last.Usage.CostUSD}
	return last
}

// answer joins the pieces of the last assistant message.
func (c *child) answer() (text string) {
	id := ""
	for _, event := range c.eventsOf(seam.EventText) {
		if event.ID != id {
			id, text = event.ID, ""
		}
		text += event.Text
	}
	return text
}

func (c *child) notices() (text string) {
	for _, event := range c.eventsOf(seam.EventNotice) {
		text += event.Text + "\n"
	}
	return text
}

// calls makes one call a step, and then says "done".
func calls(each ...scripted.Call) scripted.Script {
	var replies []scripted.Reply
	for _, call := range each {
		replies = append(replies, scripted.Do(call))
	}
	return scripted.Steps(append(replies, scripted.Say("done"))...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
