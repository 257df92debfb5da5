package door

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A play is the body of an agent's turn.
type play func(ctx context.Context, text string, emit func(seam.Event)) seam.Outcome

var completed = seam.Outcome{StopReason: seam.Completed}

func echo(_ context.Context, text string, emit func(seam.Event)) seam.Outcome {
	emit(seam.Event{Type: seam.EventText, Text: text})
	return completed
}

// An agent is a provider whose turns are a play.
type agent struct {
	capabilities seam.Capabilities
	play         play
	spec         atomic.Pointer[seam.Spec] // The latest.
	live         atomic.Int32
}

func (a *agent) Describe([]string) seam.Description {
	return seam.Description{Kind: "fake", Capabilities: a.capabilities, GatewayTools: true}
}

func (a *agent) Open(_ context.Context, spec seam.Spec) (seam.Session, error) {
	a.spec.Store(&spec)
	a.live.Add(1)
	return a, nil
}

func (a *agent) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	emit(seam.Event{Type: seam.EventMessage, ID: message.ID})
	return a.play(ctx, message.Text+strings.Repeat(" [image]", len(message.Images)), emit), nil
}

func (a *agent) Close() error {
	a.live.Add(-1)
	return nil
}

// A client talks to a door with two providers: "able", and "plain", which has
// no capability.
type client struct {
	net.Conn
	t           *testing.T
	able, plain *agent
	caller      atomic.Pointer[seam.Caller] // The latest agent's, for delegating.
	served      func() error

	lines *bufio.Scanner
	sent  int
	// seen holds the notifications that have been read.
	seen []frame
}

type frame struct {
	ID     any
	Result json.RawMessage
	Error  struct {
		Code    int
		Message string
	}
	Method string
	Params struct {
		SessionID, Status string
		Event             struct {
			Type string
			Data json.RawMessage
		}
	}
}

func connect(t *testing.T, defaults seam.Request, play play) *client {
	t.Helper()
	near, far := net.Pipe()
	c := &client{Conn: near, t: t, lines: bufio.NewScanner(near), plain: &agent{play: play}, able: &agent{
		play: play, capabilities: seam.Capabilities{Model: true, Effort: true, MaxOutputTokens: true, Images: true},
	}}
	c.must(near.SetDeadline(time.Now().Add(2 * time.Minute))) // Only ends a test that would hang.
	service, err := seam.Open(seam.Options{Home: t.TempDir(), Env: []string{}, Tools: func(caller *seam.Caller, _ seam.Reach) []seam.Tool {
		c.caller.Store(caller)
		return nil
	}})
	c.must(err)
	c.must(service.Register(seam.Backend{Name: "able", Provider: c.able}))
	c.must(service.Register(seam.Backend{Name: "plain", Provider: c.plain}))
	done := make(chan error, 1)
	go func() { done <- Serve(t.Context(), service, far, defaults) }()
	c.served = sync.OnceValue(func() error { return <-done })
	t.Cleanup(func() {
		_ = c.served()
		c.must(service.Close())
	})
	return c
}

// start connects and initializes.
func start(t *testing.T, play play) *client {
	t.Helper()
	c := connect(t, seam.Request{}, play)
	c.ok("initialize", object{"cwd": t.TempDir(), "provider": "able", "model": noModel})
	return c
}

func (c *client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) equal(what string, got, want any) {
	c.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (c *client) write(line string) {
	c.t.Helper()
	_, err := io.WriteString(c, line+"\n")
	c.must(err)
}

func (c *client) send(method string, params any) {
	c.t.Helper()
	c.sent++
	line, err := json.Marshal(object{"jsonrpc": "2.0", "id": fmt.Sprint("req_", c.sent), "method": method, "params": params})
	c.must(err)
	c.write(string(line))
}

func (c *client) read() (f frame) {
	c.t.Helper()
	if !c.lines.Scan() {
		c.t.Fatalf("the door's output ended: %v", c.lines.Err())
	}
	c.must(json.Unmarshal(c.lines.Bytes(), &f))
	if f.Method != "" {
		c.seen = append(c.seen, f)
	}
	return f
}

// call returns the answer to its request, and drops those to earlier ones.
func (c *client) call(method string, params any) frame {
	c.t.Helper()
	c.send(method, params)
	for {
		if f := c.read(); f.ID == fmt.Sprint("req_", c.sent) {
			return f
		}
	}
}

func (c *client) ok(method string, params any) (result string) {
	c.t.Helper()
	f := c.call(method, params)
	if f.Result == nil {
		c.t.Fatalf("%s: %+v", method, f.Error)
	}
	return string(f.Result)
}

func prompt(session, text string) object {
	return object{"sessionId": session, "contentBlocks": textBlocks(text)}
}

// run sends a prompt, and reads all that it causes.
func (c *client) run(params object) {
	c.t.Helper()
	c.seen = nil
	c.ok("session/prompt", params)
	c.ok("session/wait", object{"sessionId": params["sessionId"]})
}

// kinds lists the statuses and the types of the events seen.
func (c *client) kinds() (kinds []string) {
	for _, f := range c.seen {
		kinds = append(kinds, f.Params.Status+f.Params.Event.Type)
	}
	return kinds
}

// values returns the JSON at a dotted path, in each event of a type that has it.
func (c *client) values(kind, path string) (values []string) {
	for _, f := range c.seen {
		if f.Params.Event.Type != kind {
			continue
		}
		value := f.Params.Event.Data
		for key := range strings.SplitSeq(path, ".") {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(value, &fields) // What is missing is left out.
			value = fields[key]
		}
		if value != nil {
			values = append(values, string(value))
		}
	}
	return values
}
