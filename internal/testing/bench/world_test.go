package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

const (
	question = "What is the word?"
	answer   = "The word is swordfish."
)

type object = map[string]any

// A world is a scratch world with the gateway on its PATH, and this program as
// the provider "instant".
type world struct {
	*scratch.World
	b *testing.B
}

func newWorld(b *testing.B) *world {
	return newWorldWith(b, func(r *scripted.Request) scripted.Reply {
		if bytes.Contains(r.Body, []byte(cueHang)) {
			return scripted.Hang("One moment.")
		}
		return scripted.Say(answer)
	})
}

func newWorldWith(b *testing.B, model scripted.Script) *world {
	w := &world{b: b, World: scratchtest.New(b, model)}
	self, err := os.Executable()
	w.must(err, build())
	w.must(os.Symlink(gatewayPath, filepath.Join(w.Bin, "dsh-gateway")), os.Symlink(self, filepath.Join(w.Bin, "instant")))
	w.must(w.WriteFile(filepath.Join(w.GatewayHome, "config.yaml"), "providers:\n  instant: {kind: acp, command: [instant, "+agentArgument+"]}\n"))
	return w
}

func (w *world) must(errs ...error) {
	w.b.Helper()
	for _, err := range errs {
		if err != nil {
			w.b.Fatal(err)
		}
	}
}

// quiet waits until nothing runs, so that one contender's
// end does not slow the next one's start.
func (w *world) quiet() { w.must(w.WaitGone(w.b.Context(), "")) }

// gateway runs a command to its end, and returns its output.
func (w *world) gateway(args ...string) string {
	w.b.Helper()
	p := w.launch("dsh-gateway", args...)
	return p.finish()
}

// timed returns a contender that runs a command to its end.
func (w *world) timed(args ...string) func() latency {
	return func() latency {
		began := time.Now()
		w.gateway(args...)
		return since(began)
	}
}

// A process is a running program that is read by lines, and may speak JSON-RPC.
type process struct {
	*exec.Cmd
	w      *world
	began  time.Time
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
	calls  int
}

func (w *world) launch(name string, args ...string) *process {
	p := &process{Cmd: w.Command(w.b.Context(), name, args...), w: w}
	out, err := p.StdoutPipe()
	w.must(err)
	p.in, err = p.StdinPipe()
	p.out, p.Stderr, p.began = bufio.NewReaderSize(out, 1<<16), &p.stderr, time.Now()
	w.must(err, p.Start())
	return p
}

func (p *process) line() []byte {
	line, err := p.out.ReadBytes('\n')
	if err != nil {
		p.w.b.Fatalf("%v ended early (%v): %s", p.Args, p.Wait(), &p.stderr)
	}
	return line
}

// until reads up to the line that holds text, and returns the time since the launch.
func (p *process) until(text string) latency {
	for !bytes.Contains(p.line(), []byte(text)) {
		continue
	}
	return since(p.began)
}

// finish closes the program's input, and returns the rest of its output.
func (p *process) finish() string {
	_ = p.in.Close()
	rest, _ := io.ReadAll(p.out)
	if err := p.Wait(); err != nil {
		p.w.b.Fatalf("%v: %v: %s", p.Args, err, &p.stderr)
	}
	return string(rest)
}

func (p *process) notify(method string, params object) {
	p.write(object{"method": method, "params": params})
}

func (p *process) write(message object) {
	message["jsonrpc"] = "2.0"
	p.w.must(json.NewEncoder(p.in).Encode(message))
}

// call returns the result of a request. Each notification on the way goes to
// notified, unless that is nil.
func (p *process) call(method string, params object, notified func(line []byte)) object {
	p.calls++
	p.write(object{"id": p.calls, "method": method, "params": params})
	for {
		line := p.line()
		// Parsing all of a fast stream would measure this client.
		if bytes.Contains(line[:min(len(line), 64)], []byte(`"method":`)) {
			if notified != nil {
				notified(line)
			}
			continue
		}
		var reply struct {
			Result object
			Error  any
		}
		if p.w.must(json.Unmarshal(line, &reply)); reply.Error != nil {
			p.w.b.Fatalf("%v refused %s: %v", p.Args, method, reply.Error)
		}
		return reply.Result
	}
}

// openSession opens an ACP session, and returns the function that prompts it.
func (p *process) openSession() (id string, prompt func(text string, notified func([]byte))) {
	p.call("initialize", object{"protocolVersion": 1, "clientCapabilities": object{}}, nil)
	id = fmt.Sprint(p.call("session/new", object{"cwd": p.w.Workspace, "mcpServers": []any{}}, nil)["sessionId"])
	return id, func(text string, notified func([]byte)) {
		result := p.call("session/prompt", object{"sessionId": id, "prompt": []object{{"type": "text", "text": text}}}, notified)
		p.w.contains(result, "end_turn")
	}
}

// contains fails a contender that was fast because it did not do the work.
func (w *world) contains(got any, want string) {
	w.b.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, want) {
		w.b.Fatalf("got %.500s, want %q in it", text, want)
	}
}
