package acp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/acptest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A puppet is a provider whose turns the test plays.
type puppet struct {
	seam.Description
	play func(scene) seam.Outcome
	// opening, if set, runs before each session opens.
	opening func(context.Context)
}

// A scene is one turn of a puppet.
type scene struct {
	ctx     context.Context
	spec    seam.Spec
	message seam.Message
	emit    func(seam.Event)
}

func newPuppet(play func(scene) seam.Outcome) *puppet {
	return &puppet{play: play, Description: seam.Description{
		Kind: "puppet", MCPTransports: []string{"stdio", "http"},
		Capabilities: seam.Capabilities{
			Continuable: true, Images: true, Model: true, Effort: true,
			Permissions: []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite},
		},
	}}
}

func (p *puppet) Describe([]string) seam.Description { return p.Description }

func (p *puppet) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	if p.opening != nil {
		p.opening(ctx)
	}
	return puppetSession{p, spec}, ctx.Err()
}

type puppetSession struct {
	*puppet
	spec seam.Spec
}

func (s puppetSession) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	emit(seam.Event{Type: seam.EventSession, Conversation: &seam.Conversation{ID: "puppet"}})
	emit(seam.Event{Type: seam.EventMessage, ID: message.ID})
	return s.play(scene{ctx, s.spec, message, emit}), nil
}

func (s puppetSession) Choices(context.Context) (seam.Choices, error) {
	if !s.Capabilities.Model {
		return seam.Choices{}, nil
	}
	return seam.Choices{Models: []seam.ModelChoice{{ID: "small"}, {ID: "big", Name: "Big", Efforts: []string{"low", "high"}}}}, nil
}

func (puppetSession) Close() error { return nil }

func (s scene) say(text string) seam.Outcome {
	s.emit(seam.Event{Type: seam.EventText, ID: s.message.ID, Text: text})
	return seam.Outcome{StopReason: seam.Completed}
}

// parrot repeats the message. Told to "hang", it starts a call and waits for a cancel.
func parrot(s scene) seam.Outcome {
	if s.message.Text != "hang" {
		return s.say(s.message.Text)
	}
	s.emit(seam.Event{Type: seam.EventToolCall, ID: "call", Tool: &seam.ToolCall{Title: "sleep"}})
	<-s.ctx.Done()
	s.say("last words")
	return seam.Outcome{StopReason: seam.Aborted}
}

// A tree is decoded JSON.
type tree = map[string]any

// at follows a path such as "result.sessions.0.cwd", and gives nil where it ends early.
func at(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		switch node := value.(type) {
		case tree:
			value = node[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(node) {
				value = node[i]
			} else {
				return nil
			}
		default:
			return nil
		}
	}
	return value
}

// An editor is a client that sees each frame of a door as it is on the wire. Every
// one of them is checked against the official schema.
type editor struct {
	t         *testing.T
	puppet    *puppet
	home, cwd string
	// wrap, if set, stands between the next door and its stream.
	wrap func(io.ReadWriteCloser) io.ReadWriteCloser

	input  io.WriteCloser
	frames chan tree
	// commands has the parameters of each list of them, which follows the answer that opens a session.
	commands chan any
	quit     func() error
	lastID   int
}

func newEditor(t *testing.T, p *puppet) *editor {
	t.Parallel()
	cwd, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	e := &editor{t: t, puppet: p, home: t.TempDir(), cwd: cwd}
	e.connect()
	return e
}

// connect starts a door with a Service of its own, as a new process would.
func (e *editor) connect() {
	options := seam.Options{Home: e.home, Env: []string{}}
	inner.Of(&options).Commands = shout
	service, err := seam.Open(options)
	if err == nil {
		err = errors.Join(service.Register(seam.Backend{Name: "puppet", Provider: e.puppet}), service.Register(seam.Backend{Name: "understudy", Provider: e.puppet}))
	}
	if err != nil {
		e.t.Fatal(err)
	}
	doorIn, input := io.Pipe()
	output, doorOut := io.Pipe()
	stream := acptest.Watch(e.t, wire.Duplex(doorIn, doorOut))
	if e.wrap != nil {
		stream = e.wrap(stream)
	}
	served, frames, commands := make(chan error, 1), make(chan tree, 1000), make(chan any, 1000)
	go func() { served <- acp.Serve(context.Background(), service, stream, seam.Request{Provider: "puppet"}) }()
	go func() {
		defer close(frames)
		for decoder := json.NewDecoder(output); ; {
			var frame tree
			if decoder.Decode(&frame) != nil {
				return
			}
			if at(frame, "params.update.sessionUpdate") == "available_commands_update" {
				commands <- frame["params"]
			} else {
				frames <- frame
			}
		}
	}()
	quit := sync.OnceValue(func() error { return errors.Join(input.Close(), <-served, service.Close()) })
	e.input, e.frames, e.commands, e.quit = input, frames, commands, quit
	e.t.Cleanup(func() {
		if err := quit(); err != nil {
			e.t.Error(err)
		}
	})
}

func (e *editor) restart() {
	e.t.Helper()
	if err := e.quit(); err != nil {
		e.t.Fatal(err)
	}
	e.connect()
}

func (e *editor) write(line string) {
	e.t.Helper()
	if _, err := io.WriteString(e.input, line+"\n"); err != nil {
		e.t.Fatal(err)
	}
}

func (e *editor) send(frame tree) {
	e.t.Helper()
	frame["jsonrpc"] = "2.0"
	line, _ := json.Marshal(frame)
	e.write(string(line))
}

func (e *editor) ask(method string, params any) (id int) {
	e.t.Helper()
	e.lastID++
	e.send(tree{"id": e.lastID, "method": method, "params": params})
	return e.lastID
}

func (e *editor) next() tree {
	e.t.Helper()
	select {
	case frame, ok := <-e.frames:
		if !ok {
			e.t.Fatal("the door closed its output")
		}
		return frame
	case <-time.After(time.Minute):
		e.t.Fatal("the door is silent")
		return nil
	}
}

// await returns the next frame that is no update, and the updates before it.
func (e *editor) await() (frame tree, updates []any) {
	e.t.Helper()
	for frame = e.next(); frame["method"] == "session/update"; frame = e.next() {
		updates = append(updates, at(frame, "params.update"))
	}
	return frame, updates
}

func (e *editor) call(method string, params any) (answer tree, updates []any) {
	e.t.Helper()
	id := e.ask(method, params)
	answer, updates = e.await()
	e.expect(answer, `{"id":%d}`, id)
	return answer, updates
}

func (e *editor) result(method string, params any) any {
	e.t.Helper()
	answer, _ := e.call(method, params)
	if answer["error"] != nil {
		e.t.Fatalf("%s: %v", method, answer["error"])
	}
	return answer["result"]
}

func (e *editor) refused(method string, params any, code int, words string) {
	e.t.Helper()
	answer, _ := e.call(method, params)
	e.expect(answer, `{"error":{"code":%d}}`, code)
	if message := fmt.Sprint(at(answer, "error.message")); !strings.Contains(message, words) {
		e.t.Errorf("%s: %q is not in %q", method, words, message)
	}
}

// silent fails if the door sends anything before it answers a fresh request.
func (e *editor) silent() {
	e.t.Helper()
	if _, updates := e.call("_test/ping", nil); updates != nil {
		e.t.Errorf("stray updates: %v", updates)
	}
}

func (e *editor) opening(id string) tree {
	return tree{"sessionId": id, "cwd": e.cwd, "mcpServers": []any{}}
}

func (e *editor) session() string {
	e.t.Helper()
	return at(e.result("session/new", tree{"cwd": e.cwd, "mcpServers": []any{}}), "sessionId").(string)
}

func saying(id, text string) tree {
	return tree{"sessionId": id, "prompt": []tree{{"type": "text", "text": text}}}
}

// answerTo runs a turn that must succeed, and returns what the agent said.
func (e *editor) answerTo(prompt tree) string {
	e.t.Helper()
	answer, updates := e.call("session/prompt", prompt)
	e.expect(answer, `{"result":{"stopReason":"end_turn"}}`)
	return spoken(updates)
}

// hang starts a turn of parrot that waits for a cancel.
func (e *editor) hang(session string) (id int) {
	e.t.Helper()
	id = e.ask("session/prompt", saying(session, "hang"))
	e.expect(e.next(), `{"params":{"sessionId":%q,"update":{"sessionUpdate":"tool_call"}}}`, session)
	return id
}

func (e *editor) cancel(session string) {
	e.send(tree{"method": "session/cancel", "params": tree{"sessionId": session}})
}

func (e *editor) cancelled(id int) (updates []any) {
	e.t.Helper()
	answer, updates := e.await()
	e.expect(answer, `{"id":%d,"result":{"stopReason":"cancelled"}}`, id)
	return updates
}

func ofKind(updates []any, kinds ...string) []any {
	return slices.DeleteFunc(slices.Clone(updates), func(u any) bool { return !slices.Contains(kinds, at(u, "sessionUpdate").(string)) })
}

func spoken(updates []any) string {
	var text strings.Builder
	for _, chunk := range ofKind(updates, "agent_message_chunk") {
		text.WriteString(at(chunk, "content.text").(string))
	}
	return text.String()
}

// expect matches got with a pattern of JSON, whose objects may leave out members. A
// null stands for one that must be absent.
func (e *editor) expect(got any, format string, args ...any) {
	e.t.Helper()
	var want any
	pattern := fmt.Sprintf(format, args...)
	if err := json.Unmarshal([]byte(pattern), &want); err != nil {
		e.t.Fatalf("%v in %s", err, pattern)
	}
	if !fits(got, want) {
		text, _ := json.Marshal(got)
		e.t.Errorf("\ngot  %s\nwant %s", text, pattern)
	}
}

func fits(got, want any) bool {
	switch want := want.(type) {
	case tree:
		object, ok := got.(tree)
		for key, member := range want {
			ok = ok && fits(object[key], member)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, fits)
	}
	return reflect.DeepEqual(got, want)
}
