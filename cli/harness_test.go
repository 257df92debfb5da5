package cli

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// TestMain puts this binary on PATH as the gateway.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"dsh-gateway": func() { Main(nil) }})
}

const (
	// patience only ends a test that would otherwise hang.
	patience = 3 * time.Minute
	// longCommand runs until something ends it.
	longCommand = "sleep 987"
	fullAccess  = "--permission=danger-full-access"
	// A process built with -race otherwise sleeps for a second as it exits.
	noExitSleep = "GORACE=atexit_sleep_ms=0"
)

// cues is a model that plays the script whose cue the user said last: a runtime
// may join a failed prompt to the next. The script sees the conversation from
// that message on.
type cues map[string]scripted.Script

func (c cues) reply(r *scripted.Request) scripted.Reply {
	for _, message := range slices.Backward(r.Messages) {
		last, at := "", -1
		for _, cue := range slices.Sorted(maps.Keys(c)) {
			if i := strings.LastIndex(message.Text, cue); message.Role == scripted.User && i > at {
				last, at = cue, i
			}
		}
		if at >= 0 {
			return c[last](r.Since(last))
		}
	}
	return scripted.Fail(400, "The test has no cue for this request.")
}

func say(text string) scripted.Script { return scripted.Steps(scripted.Say(text)) }

// sayAfter answers once release is closed.
func sayAfter(release <-chan struct{}, text string) scripted.Script {
	return scripted.Steps(scripted.Reply{Text: text, Hold: release})
}

// relay makes each call in turn, and answers with all that they returned.
func relay(calls ...scripted.Call) scripted.Script {
	return func(r *scripted.Request) scripted.Reply {
		if r.Step() < len(calls) {
			return scripted.Do(calls[r.Step()])
		}
		return scripted.Say("Results: " + strings.Join(r.Results(), "\n"))
	}
}

// A world is a scratch world with the gateway installed in it.
type world struct {
	*scratch.World
	t   *testing.T
	ctx context.Context

	mu   sync.Mutex
	cues cues
}

func newWorld(t *testing.T, model cues) *world {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w := &world{t: t, ctx: ctx, cues: cues{}}
	maps.Copy(w.cues, model)
	w.World = scratchtest.New(t, func(r *scripted.Request) scripted.Reply {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.cues.reply(r)
	})
	self, err := exec.LookPath("dsh-gateway")
	w.must(err)
	w.must(os.Symlink(self, w.gateway()))
	// Nobody sees the exit status of a keeper or a detached owner.
	races := filepath.Join(w.Dir, "race")
	w.Env = append(w.Env, noExitSleep+" log_path="+races)
	t.Cleanup(func() {
		logs, _ := filepath.Glob(races + ".*")
		for _, log := range logs {
			report, _ := os.ReadFile(log)
			t.Errorf("a gateway process had a data race:\n%s", report)
		}
	})
	return w
}

func forEachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	t.Parallel()
	for _, provider := range []string{"codex", "claude-code"} {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}

// on adds a cue whose script depends on the world.
func (w *world) on(cue string, script scripted.Script) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cues[cue] = script
}

func (w *world) gateway() string { return filepath.Join(w.Bin, "dsh-gateway") }

func (w *world) configure(yaml string) {
	w.must(w.WriteFile(filepath.Join(w.GatewayHome, "config.yaml"), yaml))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) contains(text string, wants ...string) {
	w.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			w.t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func decode[T any](w *world, text string) (value T) {
	w.t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		w.t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// A process is a command whose output can be read while it runs.
type process struct {
	*exec.Cmd
	w              *world
	stdout, stderr output
}

// An output is the path of a file that a process writes.
type output string

func (o output) String() string {
	text, _ := os.ReadFile(string(o))
	return string(text)
}

func (w *world) launch(cmd *exec.Cmd) *process {
	w.t.Helper()
	create := func() *os.File {
		file, err := os.CreateTemp(w.Dir, "output")
		w.must(err)
		w.t.Cleanup(func() { _ = file.Close() })
		return file
	}
	stdout, stderr := create(), create()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// Like a shell's job, so that a signal can go to its group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.must(cmd.Start())
	return &process{Cmd: cmd, w: w, stdout: output(stdout.Name()), stderr: output(stderr.Name())}
}

// spawn starts the gateway and does not wait for it.
func (w *world) spawn(args ...string) *process {
	w.t.Helper()
	return w.launch(w.Command(w.ctx, "dsh-gateway", args...))
}

// exits waits for this status, which is -1 after a fatal signal, and returns the
// standard output.
func (p *process) exits(status exit) string {
	p.w.t.Helper()
	if err := errors.Join(p.Wait(), p.w.ctx.Err()); p.ProcessState.ExitCode() != int(status) || p.w.ctx.Err() != nil {
		p.w.t.Fatalf("%q: %v, want status %d\nstdout: %s\nstderr: %s", p.Args[1:], err, status, p.stdout, p.stderr)
	}
	return p.stdout.String()
}

// run returns the output of a gateway command that must succeed.
func (w *world) run(args ...string) string {
	w.t.Helper()
	return w.spawn(args...).exits(0)
}

func (w *world) start(args ...string) (id string) {
	w.t.Helper()
	return strings.TrimSpace(w.run(append([]string{"start"}, args...)...))
}

func (w *world) children() []seam.Child {
	w.t.Helper()
	return decode[[]seam.Child](w, w.run("ls", "--json"))
}

// until polls for what another process does not announce.
func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	for !done() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-w.ctx.Done():
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (p *process) prints(text string) {
	p.w.t.Helper()
	p.w.until(text, func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) })
}

// asked waits for the first model request in which the user has said cue.
func (w *world) asked(cue string) *scripted.Request {
	w.t.Helper()
	request, err := w.Model.Wait(w.ctx, func(r *scripted.Request) bool { return r.Said(scripted.User, cue) })
	w.must(err)
	return request
}

func (w *world) lastRequest() *scripted.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

func (w *world) running(command string) {
	w.t.Helper()
	_, err := w.WaitRunning(w.ctx, command)
	w.must(err)
}

func (w *world) nothingRuns() {
	w.t.Helper()
	w.must(w.WaitGone(w.ctx, ""))
}

// kill ends the chosen processes at once: none gets to see another go.
func (w *world) kill(chosen func(scratch.Process) bool) {
	w.t.Helper()
	live, err := w.Processes()
	w.must(err)
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, p := range live {
			if chosen(p) {
				_ = syscall.Kill(p.PID, signal) // It may have ended by itself.
			}
		}
	}
}
