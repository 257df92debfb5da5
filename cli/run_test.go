package cli

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const countSchema = `{"type":"object","properties":{"count":{"type":"integer"}},"required":["count"]}`

func TestStandardOutputHoldsOnlyTheAnswer(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		const answer = "Plain \x1b[31mand exact."
		look := scripted.Reply{Text: "Let me look.", Calls: []scripted.Call{scripted.Shell("cat README.md")}}
		w := newWorld(t, cues{"Look.": scripted.Steps(look, scripted.Say(answer))})
		p := w.spawn("run", "-p", provider, "Look.")
		equal(w, "stdout", p.exits(0), answer+"\n")
		w.contains(p.stderr.String(), w.children()[0].ID, "cat README.md", "completed", "200 tokens in, 40 out")
		equal(w, "a control sequence on stderr", strings.ContainsAny(p.stderr.String(), "\x1b\r"), false)
	})
}

func TestPromptAndStandardInput(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		args   []string
		prompt string
		warns  bool
	}{
		"piped":    {[]string{"-q"}, "Piped.", false},
		"appended": {[]string{"-q", "--stdin", "Typed."}, "Typed.\n\nPiped.", false},
		"unread":   {[]string{"Typed."}, "Typed.", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cues{test.prompt: say("Done.")})
			cmd := w.Command(w.ctx, "dsh-gateway", append([]string{"run", "-p", "codex"}, test.args...)...)
			cmd.Stdin = strings.NewReader("\ufeffPiped.")
			p := w.launch(cmd)
			equal(w, "stdout", p.exits(0), "Done.\n")
			equal(w, "the prompt", w.lastRequest().Prompt(), test.prompt)
			if test.warns {
				w.contains(p.stderr.String(), "add --stdin")
			} else {
				equal(w, "stderr under -q", p.stderr.String(), "")
			}
		})
	}
}

func TestSchemaPrintsValidJSONOrNothing(t *testing.T) {
	w := newWorld(t, cues{"Count.": scripted.Steps(scripted.Answer(`{"count":3}`)), "Ramble.": say("Three or so.")})
	w.must(w.WriteFile("schema.json", "\ufeff"+countSchema+"\r\n"))
	equal(w, "a match", w.run("run", "-p", "codex", "--schema", "schema.json", "Count."), `{"count":3}`+"\n")
	equal(w, "a miss", w.spawn("run", "-p", "codex", "--schema", "schema.json", "Ramble.").exits(exitFailed), "")
}

func TestEventsEndWithTheResult(t *testing.T) {
	w := newWorld(t, cues{"Look.": relay(scripted.Shell("cat README.md"))})
	lines := slices.Collect(strings.Lines(w.run("run", "-p", "codex", "--events", "Look.")))
	var types []string
	for _, line := range lines[:len(lines)-1] {
		types = append(types, string(decode[seam.Event](w, line).Type))
	}
	w.contains(strings.Join(types, " "), "start", "message", "tool_call", "tool_result", "text", "result end")
	result := decode[seam.Result](w, lines[len(lines)-1])
	equal(w, "stop reason", result.StopReason, seam.Completed)
	w.contains(result.Output, "# Scratch project")
}

func TestRefusalsReachNoModel(t *testing.T) {
	w := newWorld(t, nil)
	refused := func(code seam.Code, args ...string) {
		t.Helper()
		printed := w.spawn(append([]string{"run", "--json", "Hello."}, args...)...).exits(exitRefused)
		equal(w, "code", decode[struct{ Error seam.Error }](w, printed).Error.Code, code)
	}
	refused(seam.CodeUnsupportedCapability, "-p", "codex", "--max-output-tokens", "9")
	refused(seam.CodeUnsupportedCapability, "-p", "claude-code", "--model-provider", "other")
	refused(seam.CodeNoProvider, "-p", "nobody")
	w.configure("maxDepth: 0")
	refused(seam.CodeDepthExceeded, "-p", "codex")
	refused(seam.CodeDepthExceeded, "-p", "claude-code")
	equal(w, "model requests", len(w.Model.Requests()), 0)
	equal(w, "children", len(w.children()), 0)
}

func TestFailuresSetTheExitStatus(t *testing.T) {
	killRuntime := func(w *world, gateway *process) {
		gateway.prints("started")
		w.asked("Try.")
		w.kill(func(p scratch.Process) bool { return p.PID != gateway.Process.Pid && p.Parent != gateway.Process.Pid })
	}
	forEachProvider(t, func(t *testing.T, provider string) {
		t.Parallel()
		for name, test := range map[string]struct {
			reply       scripted.Reply
			flags       []string
			unreachable bool
			meanwhile   func(*world, *process)
			failure     seam.Failure
			status      exit
		}{
			"401":         {reply: scripted.Fail(http.StatusUnauthorized, "Wrong key."), failure: seam.FailureAuth, status: exitFailed},
			"429":         {reply: scripted.RateLimit(3600), failure: seam.FailureRateLimit, status: exitRateLimit},
			"500":         {reply: scripted.Fail(http.StatusInternalServerError, "It broke."), failure: seam.FailureModel, status: exitFailed},
			"overflow":    {reply: scripted.Overflow(), failure: seam.FailureContext, status: exitFailed},
			"blank":       {reply: scripted.Blank(), failure: seam.FailureEmpty, status: exitFailed},
			"schema miss": {reply: scripted.Say("Three or so."), flags: []string{"--schema=schema.json"}, failure: seam.FailureSchema, status: exitFailed},
			"unreachable": {unreachable: true, failure: seam.FailureModel, status: exitFailed},
			"killed":      {reply: scripted.Hang(""), meanwhile: killRuntime, failure: seam.FailureCrash, status: exitFailed},
			"timeout":     {reply: scripted.Hang(""), flags: []string{"--timeout=5s"}, failure: seam.FailureTimeout, status: exitTimeout},
		} {
			t.Run(name, func(t *testing.T) {
				w := newWorld(t, cues{"": scripted.Steps(test.reply)})
				w.must(w.WriteFile("schema.json", countSchema))
				if test.unreachable {
					w.must(w.Model.Close())
				}
				p := w.spawn(append([]string{"run", "--json", "-p", provider, "Try."}, test.flags...)...)
				if test.meanwhile != nil {
					test.meanwhile(w, p)
				}
				result := decode[seam.Result](w, p.exits(test.status))
				equal(w, "stop reason", result.StopReason, seam.Errored)
				equal(w, "failure", result.Failure, test.failure)
				equal(w, "a missing diagnostic", result.Diagnostic == "", false)
			})
		}
	})
}

func TestSignalsLeaveNoProcess(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		t.Parallel()
		for signal, want := range map[syscall.Signal]struct {
			status exit
			reason seam.StopReason
		}{
			syscall.SIGINT:  {exitAborted, seam.Aborted},
			syscall.SIGTERM: {exitAborted, seam.Aborted},
			syscall.SIGKILL: {-1, seam.Errored},
		} {
			t.Run(signal.String(), func(t *testing.T) {
				w := newWorld(t, cues{"Sleep.": relay(scripted.Shell(longCommand)), "Go on.": say("Gone on.")})
				p := w.spawn("run", "-p", provider, fullAccess, "Sleep.")
				w.running(longCommand)
				p.prints("started")
				// A terminal signals the whole job.
				w.must(syscall.Kill(-p.Process.Pid, signal))
				p.exits(want.status)
				w.nothingRuns()
				child := w.children()[0]
				equal(w, "stop reason", child.StopReason, want.reason)
				w.contains(p.stderr.String(), child.ID)
				// This is what a host sends at its timeout, so the work must be able to go on.
				if signal == syscall.SIGTERM {
					equal(w, "a fork's answer", w.run("run", "-p", provider, "--fork", child.ID, "Go on."), "Gone on.\n")
					equal(w, "the fork knows the task", w.asked("Go on.").Contains("Sleep."), true)
				}
			})
		}
	})
}

func TestClosedOutputStopsTheChild(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Sleep.": scripted.Steps(scripted.Reply{Hold: release, Calls: []scripted.Call{scripted.Shell(longCommand)}})})
	reader, writer, err := os.Pipe()
	w.must(err)
	cmd := w.Command(w.ctx, "dsh-gateway", "run", "-p", "codex", "--events", "Sleep.")
	cmd.Stdout = writer
	w.must(cmd.Start())
	w.must(writer.Close())
	w.asked("Sleep.")
	w.must(reader.Close())
	close(release)
	equal(w, "success", cmd.Wait() == nil, false)
	w.nothingRuns()
}

func TestOnlyTheChosenDirectoryChanges(t *testing.T) {
	w := newWorld(t, cues{"Write.": relay(scripted.Shell("echo hello > made"))})
	w.must(w.WriteFile("../elsewhere/README.md", ""))
	w.run("run", "-p", "codex", "--cwd", "../elsewhere", "--permission", "workspace-write", "Write.")
	equal(w, "the file in --cwd", output(w.Path("../elsewhere/made")).String(), "hello\n")
	equal(w, "the file in the gateway's directory", output(w.Path("made")).String(), "")
}
