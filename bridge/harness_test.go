package bridge_test

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// patience only ends a test that would otherwise hang.
const patience = time.Minute

// A puppet is a provider whose turns the test plays by hand.
type puppet struct {
	capabilities seam.Capabilities
	turns        chan *turn
	spec         seam.Spec // of this session
}

// A turn runs until the test ends it, or it is cancelled.
type turn struct {
	seam.Spec
	message   string
	emit      func(seam.Event)
	cancelled <-chan struct{}
	end       chan seam.Outcome // closing it is a crash
}

func (p puppet) Describe([]string) seam.Description {
	return seam.Description{Kind: "puppet", AddDirs: true, UserServers: true, Capabilities: p.capabilities, Tools: map[string]seam.ToolGroup{"sh": seam.GroupShell, "fetch": seam.GroupWeb}}
}

func (p puppet) Open(_ context.Context, spec seam.Spec) (seam.Session, error) {
	p.spec = spec
	return p, nil
}

func (p puppet) Close() error { return nil }

func (p puppet) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	emit(seam.Event{Type: seam.EventSession, Conversation: &seam.Conversation{ID: "conversation"}})
	emit(seam.Event{Type: seam.EventMessage, ID: message.ID})
	t := &turn{Spec: p.spec, message: message.Text, emit: emit, cancelled: ctx.Done(), end: make(chan seam.Outcome, 1)}
	p.turns <- t
	select {
	case outcome, alive := <-t.end:
		if !alive {
			return outcome, errors.New("the puppet died")
		}
		return outcome, nil
	case <-ctx.Done():
		return seam.Outcome{StopReason: seam.Aborted}, nil
	}
}

func (t *turn) say(text string) { t.emit(seam.Event{Type: seam.EventText, ID: "answer", Text: text}) }

func (t *turn) answer(text string) {
	t.say(text)
	t.end <- seam.Outcome{StopReason: seam.Completed}
}

// A rig is a gateway with the providers "able", and "plain", which declares nothing.
type rig struct {
	*bridge.Gateway
	t             *testing.T
	ctx           context.Context
	home, project string
	puppet        puppet
	// elicit, unless nil, answers the dialogs of the hosts that connect from then on.
	elicit func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error)
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx}
	r.home, r.project = r.directory(), r.directory()
	var err error
	r.Gateway, err = bridge.Open(bridge.Options{Home: r.home, Env: []string{"HOME=" + r.home}})
	r.must(err)
	t.Cleanup(func() { r.must(r.Close()) })
	r.puppet = puppet{turns: make(chan *turn, 100), capabilities: seam.Capabilities{
		OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true, Model: true, Effort: true, Continuable: true,
		Permissions: []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite, seam.FullAccess},
	}}
	r.must(r.Register(seam.Backend{Name: "able", Provider: r.puppet}))
	r.must(r.Register(seam.Backend{Name: "plain", Provider: puppet{turns: r.puppet.turns}}))
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func receive[T any](r *rig, from <-chan T) (value T) {
	r.t.Helper()
	select {
	case value = <-from:
	case <-r.ctx.Done():
		r.t.Fatalf("no %T came", value)
	}
	return value
}

func (r *rig) nextTurn() *turn {
	r.t.Helper()
	return receive(r, r.puppet.turns)
}

func (r *rig) directory() string {
	dir, err := filepath.EvalSymlinks(r.t.TempDir())
	r.must(err)
	return dir
}

func (r *rig) configure(yaml string) {
	r.must(os.WriteFile(filepath.Join(r.home, "config.yaml"), []byte(yaml), 0o600))
}

// settled waits for a child as a person does, which leaves its host's mail alone.
func (r *rig) settled(id string) seam.Result {
	r.t.Helper()
	waited, err := r.Person(r.project).Wait(r.ctx, []string{id}, seam.WaitOptions{})
	r.must(err)
	return waited.Results[0]
}

// serve returns the host's end of a connection, and a channel that is closed
// when the door has finished.
func (r *rig) serve(options bridge.MCPOptions) (net.Conn, <-chan struct{}) {
	ours, theirs := net.Pipe()
	r.must(ours.SetDeadline(time.Now().Add(patience)))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := r.ServeMCP(r.ctx, theirs, options); err != nil {
			r.t.Errorf("ServeMCP: %v", errors.Join(err, theirs.Close()))
		}
	}()
	r.t.Cleanup(func() { <-done })
	return ours, done
}

// A host is an MCP client.
type host struct {
	*mcp.ClientSession
	r        *rig
	progress chan string
	hangUp   func()
}

func provider(name string) bridge.MCPOptions {
	return bridge.MCPOptions{Defaults: seam.Request{Provider: name}, WaitLimit: patience}
}

// host connects to the provider "able" from the project.
func (r *rig) host() *host { return r.connect(provider("able"), r.project) }

//nolint:staticcheck // Roots are deprecated, and still how hosts name their project.
func (r *rig) connect(options bridge.MCPOptions, roots ...string) *host {
	r.t.Helper()
	stream, done := r.serve(options)
	h := &host{r: r, progress: make(chan string, 1000), hangUp: func() { _ = stream.Close(); <-done }}
	settings := &mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
		h.progress <- request.Params.Message
	}, ElicitationHandler: r.elicit}
	if roots == nil {
		settings.Capabilities = &mcp.ClientCapabilities{}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "host"}, settings)
	for _, root := range roots {
		client.AddRoots(&mcp.Root{URI: "file://" + strings.ReplaceAll(root, " ", "%20")})
	}
	var err error
	h.ClientSession, err = client.Connect(r.ctx, &mcp.IOTransport{Reader: stream, Writer: stream}, nil)
	r.must(err)
	return h
}

type args = map[string]any

// task returns the arguments of a delegation, with more as names and values.
func task(more ...any) args {
	arguments := args{"description": "A task", "prompt": "Work."}
	for i := 0; i < len(more); i += 2 {
		arguments[more[i].(string)] = more[i+1]
	}
	return arguments
}

// A reply is a tool's result in both of the forms that hosts show.
type reply struct {
	r                *rig
	text, structured string
	isError          bool
	// These are from the structured form.
	ID, Output             string
	NextOffset, TotalBytes int
}

func (r *rig) reply(text string, structured any, isError bool) reply {
	data, _ := json.Marshal(structured) // A failure leaves a reply that says nothing.
	result := reply{r: r, text: text, structured: string(data), isError: isError}
	_ = json.Unmarshal(data, &result)
	return result
}

// begin makes a call and does not wait for it.
func (h *host) begin(ctx context.Context, tool string, arguments any) <-chan reply {
	replies := make(chan reply, 1)
	go func() {
		params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
		params.SetProgressToken(tool)
		if result, err := h.CallTool(ctx, params); err != nil {
			replies <- h.r.reply(err.Error(), nil, true)
		} else {
			replies <- h.r.reply(result.Content[0].(*mcp.TextContent).Text, result.StructuredContent, result.IsError)
		}
	}()
	return replies
}

func (h *host) call(tool string, arguments any) reply {
	h.r.t.Helper()
	return receive(h.r, h.begin(h.r.ctx, tool, arguments))
}

// background starts a child, and returns its id and first turn.
func (h *host) background(more ...any) (string, *turn) {
	h.r.t.Helper()
	started := h.call("subagent", task(append(more, "run_in_background", true)...)).succeeds("background")
	return started.ID, h.r.nextTurn()
}

// use calls one of a child's own tools.
func (r *rig) use(child *turn, name string, arguments args) reply {
	r.t.Helper()
	for _, tool := range child.Tools {
		if tool.Name == name {
			data, err := json.Marshal(arguments)
			r.must(err)
			result := tool.Call(r.ctx, data, nil)
			return r.reply(result.Text, result.Structured, result.IsError)
		}
	}
	r.t.Fatalf("the child has no tool %s", name)
	return reply{}
}

// succeeds and fails check that each form of the reply says everything wanted.
func (p reply) succeeds(wants ...string) reply { p.r.t.Helper(); return p.check(false, wants) }
func (p reply) fails(wants ...string) reply    { p.r.t.Helper(); return p.check(true, wants) }

func (p reply) check(isError bool, wants []string) reply {
	p.r.t.Helper()
	if p.isError != isError {
		p.r.t.Fatalf("isError is %v for: %.500s", p.isError, p.text)
	}
	for _, want := range wants {
		if !strings.Contains(p.text, want) || !strings.Contains(p.structured, want) {
			p.r.t.Errorf("%q is not in both of:\n%.500s\n%.500s", want, p.text, p.structured)
		}
	}
	return p
}
