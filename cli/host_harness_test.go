package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

// A session is a real host that stays open, with the gateway as setup registered it.
type session interface {
	// enter types a prompt.
	enter(prompt string)
	// answers waits for a turn to end in an answer that has this text.
	answers(text string)
	quit()
}

// A hosted is a world in which one product is the host, and the other its child.
type hosted struct {
	*world
	host, child, tool string
}

const noticeCue = "Automatic notice"

var namedAgents = regexp.MustCompile(`agent_ids (\[.*?\])`)

func forEachHost(t *testing.T, test func(w hosted)) {
	forEachProvider(t, func(t *testing.T, host string) { test(newHosted(t, host)) })
}

// newHosted has a model that does as a notice says, and then reports the words that it has read.
func newHosted(t *testing.T, host string) hosted {
	w := hosted{newWorld(t, nil), host, "codex", "subagent_codex"}
	if host == "codex" {
		w.child, w.tool = "claude-code", "subagent_claude_code"
	}
	w.on(noticeCue, func(r *scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Do(scripted.Named("wait_agent", map[string]any{"agent_ids": json.RawMessage(namedAgents.FindStringSubmatch(r.Messages[0].Text)[1])}))
		}
		return reportWords(r)
	})
	// Both hosts go on without a server that starts slowly, as any may on a loaded machine.
	w.Env = append(w.Env, "MCP_CONNECT_TIMEOUT_MS=120000", "TERM=xterm-256color")
	w.must(w.WriteFile(w.CodexConfig, fmt.Sprintf("mcp_optional_startup_grace_ms = 120000\n%s\n[projects.%q]\ntrust_level = \"trusted\"\n", w.contentOf(w.CodexConfig), w.Workspace)))
	w.contains(w.run("setup", host), "it can be woken")
	return w
}

var word = regexp.MustCompile(`word-\w+`)

// reportWords answers with the words in the results of this turn, as in "Read:word-a,word-b."
func reportWords(r *scripted.Request) scripted.Reply {
	return scripted.Say("Read:" + strings.Join(word.FindAllString(strings.Join(r.Results(), " "), -1), ",") + ".")
}

// calls has the host's model make the calls in turn at a cue, and then say "Done:" and the cue.
func (w hosted) calls(cue string, calls ...scripted.Call) {
	w.on(cue, func(r *scripted.Request) scripted.Reply {
		if r.Step() < len(calls) {
			return scripted.Do(calls[r.Step()])
		}
		return scripted.Say("Done:" + cue)
	})
}

// does is calls, with the cue typed and the turn ended. It returns the calls' results.
func (w hosted) does(s session, cue string, calls ...scripted.Call) string {
	w.t.Helper()
	w.calls(cue, calls...)
	s.enter(cue)
	s.answers("Done:" + cue)
	last, err := w.Model.Wait(w.ctx, func(r *scripted.Request) bool {
		return w.isHosts(r) && r.Since(cue) != nil && r.Since(cue).Step() == len(calls)
	})
	w.must(err)
	return strings.Join(last.Since(cue).Results(), "\n")
}

func (w hosted) isHosts(r *scripted.Request) bool {
	return (r.Dialect == scripted.Responses) == (w.host == "codex")
}

// delegation returns a call of the host, with more arguments as names and values.
func (w hosted) delegation(prompt string, more ...any) scripted.Call {
	arguments := map[string]any{"description": "A task", "prompt": prompt}
	for i := 0; i < len(more); i += 2 {
		arguments[more[i].(string)] = more[i+1]
	}
	return scripted.Named(w.tool, arguments)
}

// behind returns the call that starts a child in the background, which says the word once it is released.
func (w hosted) behind(word string, release <-chan struct{}) scripted.Call {
	prompt := "Think of " + strings.TrimPrefix(word, "word-") + "."
	w.on(prompt, sayAfter(release, word))
	return w.delegation(prompt, "run_in_background", true)
}

// notices counts the different ones that have reached a model.
func (w hosted) notices() int {
	line, seen := regexp.MustCompile(noticeCue+`.*`), map[string]bool{}
	for _, r := range w.Model.Requests() {
		texts := []string{r.System} // Claude Code puts one there that comes in mid-turn.
		for _, m := range r.Messages {
			texts = append(texts, m.Text)
		}
		inThis := map[string]int{}
		for _, notice := range line.FindAllString(strings.Join(texts, "\n"), -1) {
			inThis[notice]++
			seen[fmt.Sprint(r.Session, notice, inThis[notice])] = true
		}
	}
	return len(seen)
}

// open begins a new conversation, or goes on with the last.
func (w hosted) open(resume bool) session {
	w.t.Helper()
	switch {
	case w.host == "codex" && resume:
		return w.openCodex("resume", "--last")
	case w.host == "codex":
		return w.openCodex()
	case resume:
		return w.openClaude("--continue")
	}
	return w.openClaude()
}

type claudeSession struct {
	*scratch.ClaudeSession
	w *world
}

func (w *world) openClaude(args ...string) claudeSession {
	s, err := w.OpenClaude(w.ctx, args...)
	w.must(err)
	return claudeSession{s, w}
}

func (s claudeSession) enter(prompt string) { s.w.must(s.Type(prompt)) }
func (s claudeSession) quit()               { s.w.must(s.Close()) }

func (s claudeSession) answers(text string) {
	s.w.t.Helper()
	answer, err := s.Answer()
	s.w.must(err)
	s.w.contains(answer, text)
}

// A codexSession is Codex in a terminal, and so under its daemon.
type codexSession struct {
	w        *world
	terminal *os.File
	wait     func() error

	mu     sync.Mutex
	screen []byte // all that it has drawn since the last prompt
}

func (w *world) openCodex(args ...string) *codexSession {
	w.t.Helper()
	cmd := w.Command(w.ctx, "codex", args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 60, Cols: 200})
	w.must(err)
	w.t.Cleanup(func() { _ = terminal.Close() })
	s := &codexSession{w: w, terminal: terminal, wait: cmd.Wait}
	go s.draw()
	s.shows("default · " + w.Workspace) // Its status line.
	return s
}

func (s *codexSession) draw() {
	for piece := make([]byte, 1<<16); ; {
		n, err := s.terminal.Read(piece)
		if err != nil {
			return
		}
		if bytes.Contains(piece[:n], []byte(ansi.RequestCursorPositionReport)) {
			_, _ = s.terminal.WriteString(ansi.CursorPositionReport(1, 1))
		}
		s.mu.Lock()
		s.screen = append(s.screen, piece[:n]...)
		s.mu.Unlock()
	}
}

func (s *codexSession) press(keys string) {
	_, err := s.terminal.WriteString(keys)
	s.w.must(err)
}

func (s *codexSession) enter(prompt string) {
	s.mu.Lock()
	s.screen = nil
	s.mu.Unlock()
	s.press(ansi.BracketedPasteStart + prompt + ansi.BracketedPasteEnd + "\r")
}

// answers reads what Codex saves, since on the screen a spinner can cut an answer in two.
func (s *codexSession) answers(text string) {
	s.w.t.Helper()
	defer s.logScreenIfLate()
	ended := regexp.MustCompile(`"task_complete".*"last_agent_message":"[^"]*` + regexp.QuoteMeta(text))
	s.w.until(text, func() bool {
		threads, _ := filepath.Glob(filepath.Join(s.w.Home, ".codex", "sessions", "*", "*", "*", "*.jsonl"))
		return slices.ContainsFunc(threads, func(file string) bool { return ended.MatchString(output(file).String()) })
	})
}

// shows waits for text that is drawn at one go.
func (s *codexSession) shows(text string) (drawn string) {
	s.w.t.Helper()
	// It moves the cursor in place of spaces.
	dense := func(text string) string { return strings.Join(strings.Fields(ansi.Strip(text)), "") }
	defer s.logScreenIfLate()
	s.w.until(text, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		drawn = dense(string(s.screen))
		return strings.Contains(drawn, dense(text))
	})
	return drawn
}

func (s *codexSession) logScreenIfLate() {
	if s.w.ctx.Err() != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		drawn := strings.Join(strings.Fields(ansi.Strip(string(s.screen))), " ")
		s.w.t.Logf("Codex has drawn: %s", drawn[max(0, len(drawn)-2000):])
	}
}

func (s *codexSession) quit() {
	s.enter("/quit")
	s.w.must(s.wait())
}
