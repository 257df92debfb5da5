package cli

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (w *world) workflowArgs(script string, more ...string) []string {
	w.must(w.WriteFile("flow.js", script))
	return append([]string{"workflow", "run", "flow.js", "-p", "spawn"}, more...)
}

func (w *world) timesAsked(cue string) (n int) {
	for _, r := range w.Model.Requests() {
		if strings.Contains(r.Prompt(), cue) {
			n++
		}
	}
	return n
}

func TestAWorkflowIsANodeOfTheTree(t *testing.T) {
	w := newWorld(t, cues{"One.": say("first"), "Two.": scripted.Steps(scripted.Fail(400, "The model is down."))})
	w.must(w.WriteFile("args.json", "\uFEFF{\r\n  \"word\": \"<a>\"\r\n}\r\n"))
	p := w.spawn(w.workflowArgs("phase('Work'); log('\\x1b[31mred'); return [args.word, await agent('One.'), await agent('Two.', {label: 'second'})]", "--json", "--args", "@args.json")...)
	printed := p.exits(exitFailed)
	w.contains(printed, `"stopReason":"completed"`, `"result":["\u003ca\u003e","first",null]`, `"agents":{"started":2,"reused":0,"failed":1}`, `"inputTokens":100`)
	id := decode[seam.Result](w, printed).ID
	w.contains(p.stderr.String(), "Phase: Work", `\x1b[31mred`, "failed: second (spawn ", "The model is down.", "dsh-gateway workflow resume "+id)

	w.contains(w.run("ls"), id, "workflow", "flow.js", "├─", "second")
	w.contains(w.run("show", id), "1 failed", "The model is down.")
	w.contains(w.run("logs", id), "await agent('One.')", "completed: One. (spawn ")
	equal(w, "wait", w.spawn("wait", id, "--json").exits(exitFailed), printed)
	w.spawn("send", id, "More.").exits(exitRefused)
	w.contains(w.spawn("apply", id, "--json").exits(exitUsage), "name one of its agents")

	w.on("Two.", say("second"))
	w.must(w.WriteFile("flow.js", "return agent('Two.')"))
	p = w.spawn("workflow", "resume", id[:6])
	equal(w, "the resume", p.exits(0), `["<a>","first","second"]`+"\n")
	w.contains(p.stderr.String(), "flow.js has changed", "1 started, 1 reused, 0 failed")
	equal(w, "with the edit", w.run("workflow", "resume", id, "--script", "flow.js"), "second\n")
	equal(w, "requests", len(w.Model.Requests()), 3)
	w.run("rm", id)
	equal(w, "children", len(w.children()), 0)
	w.nothingRuns()
}

func TestAWorkflowOutlivesItsShellButNotCtrlC(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Slow.": sayAfter(release, "done"), "Endless.": scripted.Steps(scripted.Hang(""))})
	p := w.spawn(w.workflowArgs("return agent('Slow.')", "--key", "k")...)
	w.asked("Slow.")
	id := w.children()[0].ID
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM, syscall.SIGKILL} {
		p.prints("running: Slow.")
		if w.must(syscall.Kill(-p.Process.Pid, signal)); signal == syscall.SIGKILL {
			p.exits(-1)
		} else {
			p.exits(exitAborted)
			w.contains(p.stderr.String(), id+" goes on")
		}
		p = w.spawn("workflow", "resume", id)
	}
	close(release)
	equal(w, "the result", p.exits(0), "done\n")
	equal(w, "the same key", w.run(w.workflowArgs("return 'another'", "--key", "k", "--detach", "--json")...), `{"id":"`+id+`"}`+"\n")
	equal(w, "requests", w.timesAsked("Slow."), 1)

	p = w.spawn(w.workflowArgs("return agent('Endless.')", "--json")...)
	p.prints("running: Endless.")
	w.must(syscall.Kill(-p.Process.Pid, syscall.SIGINT))
	w.contains(p.exits(exitAborted), `"stopReason":"aborted"`)
	w.nothingRuns()
}

func TestAKilledOwnerLeavesNoScriptRunning(t *testing.T) {
	w := newWorld(t, cues{"Write.": scripted.Steps(scripted.Hang("Halfway."))})
	p := w.spawn(w.workflowArgs("return agent('Write.')", "--permission", "workspace-write")...)
	p.prints("running: Write.")
	script, err := w.WaitRunning(w.ctx, "dsh-gateway-script")
	w.must(err)
	environment, err := os.ReadFile("/proc/" + strconv.Itoa(script.PID) + "/environ")
	equal(w, "the script's environment", string(environment), "")
	w.must(err)
	w.kill(func(p scratch.Process) bool { return strings.Contains(p.Command, " own --home ") })
	p.exits(exitFailed)
	w.until("the script's process to end", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(script.PID) + "/stat")
		return stat == nil || strings.Contains(string(stat), ") Z ")
	})

	id := w.children()[0].ID
	w.on("Write.", say("written"))
	p = w.spawn("workflow", "resume", id)
	p.exits(exitFailed)
	w.contains(p.stderr.String(), "not run again unasked", "--rerun-cut")
	equal(w, "asked to", w.run("workflow", "resume", id, "--rerun-cut"), "written\n")
}

func TestBadUsesOfWorkflowsStartNothing(t *testing.T) {
	w := newWorld(t, nil)
	for says, args := range map[string][]string{
		"no workflow or file \"nope\"": {"workflow", "run", "nope"},
		"cannot be read":               {"workflow", "run", "./nope.js"},
		"not PATTERN=PROVIDER":         {"workflow", "run", "fix", "--route", "codex"},
		"not JSON":                     {"workflow", "run", "fix", "--args", "words"},
		"leave one out":                {"workflow", "run", "fix", "--args", "{}", "words"},
		"takes no fork":                {"workflow", "run", "fix", "--fork", "host"},
		`has no command "walk"`:        {"workflow", "walk"},
		"the prompt has no {}":         {"map", "-p", "spawn", "The same."},
		"standard input has the ":      {"map", "-p", "spawn"},
	} {
		p := w.spawn(args...)
		p.exits(exitUsage)
		w.contains(p.stderr.String(), says)
	}
	equal(w, "children", len(w.children()), 0)
	w.contains(w.run("workflow", "ls"), "fix ", "best-of ", "ralph ", "bundled")
	w.contains(w.run("workflow", "types"), "declare function agent(")
}

func TestMapPrintsInOrderAndItsKeyResumes(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Do a.": sayAfter(release, "A"), "Do $& b.": say("B"), "Do c.": scripted.Steps(scripted.Fail(400, "No.")), "Do d.": say("D")})
	mapOver := func(input string) *process {
		cmd := w.Command(w.ctx, "dsh-gateway", "map", "-p", "spawn", "--key", "k", "--concurrency", "2", "Do {}.")
		cmd.Stdin = strings.NewReader(input)
		return w.launch(cmd)
	}
	lines := func(output string) (all string) {
		for line := range strings.Lines(output) {
			result := decode[itemResult](w, line)
			all += result.Item + "=" + result.Output + string(result.Failure) + ";"
		}
		return all
	}
	p := mapOver("\uFEFFa\r\n$& b\r\n\r\nc")
	p.prints("failed: c")
	equal(w, "before the first is done", p.stdout.String(), "")
	mapOver("d\na\n").exits(exitRefused)
	close(release)
	equal(w, "the first map", lines(p.exits(exitFailed)), "a=A;$& b=B;c=model;")

	w.on("Do c.", say("C"))
	equal(w, "the second", lines(mapOver("d\nc\n$& b\na\n").exits(0)), "d=D;c=C;$& b=B;a=A;")
	equal(w, "by its id", lines(w.run("workflow", "resume", w.children()[0].ID, "--timeout", "1h")), "d=D;c=C;$& b=B;a=A;")
	w.contains(w.run("show", w.children()[0].ID, "--json"), `"timeoutNs":3600000000000`)
	equal(w, "requests", len(w.Model.Requests()), 5)
	equal(w, "with no items", mapOver("\n").exits(0), "")
	mapOver("caf\xe9\n").exits(exitUsage)
	w.nothingRuns()
}

func TestATerminalShowsARunLiveAndTakesTheAnswerToAQuestion(t *testing.T) {
	release, asked := make(chan struct{}), make(chan struct{})
	w := newWorld(t, cues{"Slow.": sayAfter(release, "done"), "Quick.": say("done"), "Later.": sayAfter(asked, "done")})
	w.Env = append(w.Env, "TERM=xterm")
	cmd := w.Command(w.ctx, "dsh-gateway", w.workflowArgs("phase('Look'); await parallel([() => agent('Quick.'), () => agent('Slow.')]); return 'told ' + await Promise.all([gateway.ask('Go on?'), agent('Later.').then(() => gateway.ask('Sure?'))])")...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	w.must(err)
	defer func() { _ = terminal.Close() }()
	var screen lockedText
	go func() { _, _ = io.Copy(&screen, terminal) }()
	shows := func(text string) { w.until(text, func() bool { return strings.Contains(screen.String(), text) }) }

	shows("Look: 1 completed, 1 running")
	shows("s Slow. (spawn ")
	close(release)
	shows("? Go on?")
	close(asked)
	shows("? Sure?")
	for _, turn := range [][2]string{{"Go on?", "y\n"}, {"Sure?", "No\n"}} {
		shows(`Type y or n to answer "` + turn[0])
		_, err = terminal.WriteString(turn[1])
		w.must(err)
	}
	shows("told true,false")
	w.must(cmd.Wait())
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ansi.Strip(l.text.String())
}

// withFailingTest has a worker that needs the reviewer's finding to get its fix right.
func (w *world) withFailingTest() (task, check string) {
	w.must(w.WriteFile("test.sh", "grep -q right state\n"))
	w.on("Make the test pass.", relay(scripted.Shell("echo right-by-luck > state")))
	w.on("It holds only by luck.", relay(scripted.Shell("echo right-for-good > state")))
	w.on("+right-by-luck", scripted.Steps(scripted.Answer(`{"summary": "No.", "findings": [{"file": "state", "line": 1, "severity": "high", "reason": "It holds only by luck."}]}`)))
	w.on("+right-for-good", scripted.Steps(scripted.Answer(noFindings)))
	return "Make the test pass.", "sh test.sh"
}

// The demo has Codex fix and Claude Code review.
func TestFixOnClaudeCodeIsReviewedByCodex(t *testing.T) {
	w := newWorld(t, nil)
	task, check := w.withFailingTest()
	result := decode[struct{ Child string }](w, w.run("workflow", "run", "fix", "--permission", "workspace-write", "--verify", check, task))
	equal(w, "the worker", w.asked(task).Dialect, scripted.Messages)
	equal(w, "the reviewer", w.asked("+right-for-good").Dialect, scripted.Responses)
	equal(w, "the checkout before the apply", w.launch(w.Command(w.ctx, "git", "status", "--porcelain")).exits(0), "?? test.sh\n")
	w.run("apply", result.Child)
	equal(w, "the fix", w.contentOf(w.Path("state")), "right-for-good\n")
	w.nothingRuns()
}

func TestAHostRunsFixAndIsWokenAtItsEnd(t *testing.T) {
	forEachHost(t, func(w hosted) {
		if w.host == "codex" {
			tier.All(w.t)
		}
		task, check := w.withFailingTest()
		release := make(chan struct{})
		w.on("+right-for-good", scripted.Steps(scripted.Reply{Structured: noFindings, Hold: release}))
		w.on("It holds only by luck.", scripted.Steps(scripted.Do(scripted.Shell("echo right-for-good > state")), scripted.Say("word-fixed")))
		s := w.open(false)
		w.contains(w.does(s, "Run the workflow.", scripted.Named("workflow", map[string]any{
			"name": "fix", "args": map[string]any{"task": task, "apply": true}, "provider": w.child,
			"cwd": w.Workspace, "permission": "workspace-write", "verify": check, "run_in_background": true,
		})), "Started the workflow")
		close(release)
		s.answers("Read:word-fixed")
		s.quit()
		equal(w.world, "the fix", w.contentOf(w.Path("state")), "right-for-good\n")
		equal(w.world, "notices", w.notices(), 1)
	})
}
