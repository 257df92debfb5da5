package cli

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestRealHostsDelegateToEachOther(t *testing.T) {
	tier.All(t)
	forEachProvider(t, func(t *testing.T, child string) {
		w := newWorld(t, cues{"Read the notes.": relay(scripted.Shell("cat NOTES.md"))})
		w.on("Ask the other.", relay(w.delegate("subagent", "Read the notes.")))
		w.must(w.WriteFile("NOTES.md", "The word is heron.\n"))
		parent, dialect := w.ClaudeParent, scripted.Responses
		if child == "claude-code" {
			parent, dialect = w.CodexParent, scripted.Messages
		}
		server := scratch.MCPServer{Name: "gateway", Command: []string{w.gateway(), "mcp", "-p", child, "--wait-limit", patience.String()}}
		w.launch(parent(w.ctx, server, "Ask the other.")).exits(0)
		equal(w, "the child's dialect", w.asked("Read the notes.").Dialect, dialect)
		next := w.lastRequest()
		equal(w, "the parent's second request", next.Dialect != dialect && next.Step() == 1, true)
		w.contains(next.LastResult(), "The word is heron.", w.children()[0].ID)
		w.nothingRuns()
	})
}

func TestADoorWithABrokenConfigurationSaysWhy(t *testing.T) {
	w := newWorld(t, nil)
	w.configure("maxDeph: 2")
	d := w.connect("")
	w.contains(d.InitializeResult().Instructions, "config.yaml:1:1", "maxDepth")
	w.contains(d.call("subagent", map[string]any{"prompt": "Go."}), "config.yaml:1:1", "reconnect")
	w.configure("maxDepth: 2")
	w.contains(d.call("subagent", nil), "has been mended")
	w.must(d.stdin.Close())
	_ = d.cmd.Wait() // The status is checked next.
	equal(w, "the status", d.cmd.ProcessState.ExitCode(), int(exitUsage))
}

func TestRealHostsLearnOfABrokenConfiguration(t *testing.T) {
	tier.All(t)
	forEachProvider(t, func(t *testing.T, host string) {
		w := newWorld(t, nil)
		w.on("Ask the other.", relay(w.delegate("subagent", "Go.")))
		w.configure("maxDeph: 2")
		parent := w.ClaudeParent
		if host == "codex" {
			parent = w.CodexParent
		}
		w.launch(parent(w.ctx, scratch.MCPServer{Name: "gateway", Command: []string{w.gateway(), "mcp"}}, "Ask the other.")).exits(0)
		w.contains(w.lastRequest().LastResult(), "config.yaml:1:1", "maxDepth")
		w.nothingRuns()
	})
}

func TestDemo(t *testing.T) {
	w := newWorld(t, nil)
	w.contains(w.run("demo"), "MODEL IS SCRIPTED", "1. Claude Code delegates to Codex", "2. Codex delegates to Claude Code",
		"Automatic notice", "Codex is done. The release is called Heron-", "4 started, 0 reused, 0 failed", "now prints 42", "UNSUPPORTED_CAPABILITY", "dsh-gateway setup")
	equal(w, "requests to the user's own model", len(w.Model.Requests()), 0)
	equal(w, "children in the user's own store", w.run("ls", "--all", "--json"), "[]\n")
}

// A door is an MCP connection to a gateway process.
type door struct {
	*mcp.ClientSession
	w     *world
	cmd   *exec.Cmd
	stdin io.WriteCloser
}

func (w *world) connect(provider string) *door {
	w.t.Helper()
	d := &door{w: w, cmd: w.Command(w.ctx, "dsh-gateway", "mcp", "--wait-limit", patience.String())}
	if provider != "" {
		d.cmd.Args = append(d.cmd.Args, "-p", provider)
	}
	stdout, err := d.cmd.StdoutPipe()
	w.must(err)
	d.stdin, err = d.cmd.StdinPipe()
	w.must(err)
	w.must(d.cmd.Start())
	d.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(w.ctx, &mcp.IOTransport{Reader: stdout, Writer: d.stdin}, nil)
	w.must(err)
	return d
}

func (d *door) call(tool string, arguments map[string]any) string {
	d.w.t.Helper()
	result, err := d.CallTool(d.w.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	d.w.must(err)
	return result.Content[0].(*mcp.TextContent).Text
}

func (d *door) background(prompt string) {
	d.w.t.Helper()
	d.w.contains(d.call("subagent", map[string]any{"description": "A task", "prompt": prompt, "run_in_background": true}), "Started")
}

func (d *door) kill() {
	d.w.must(d.cmd.Process.Kill())
	_ = d.cmd.Wait() // It reports the kill.
}

func TestBackgroundChildOutlivesAKilledDoor(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		release := make(chan struct{})
		w := newWorld(t, cues{"Take your time.": sayAfter(release, "Worth the wait.")})
		first := w.connect(provider)
		first.background("Take your time.")
		first.kill()
		close(release)
		w.nothingRuns()

		second := w.connect(provider)
		defer second.kill()
		w.contains(second.call("list_agents", nil), "completed", "unread")
		w.contains(second.call("wait_agent", nil), "Worth the wait.")
		equal(w, "model requests", len(w.Model.Requests()), 1)
	})
}

func TestLeavingHostStopsOnlyItsForegroundChild(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*door) error{
		"hangs up": func(d *door) error { return d.stdin.Close() },
		"signals":  func(d *door) error { return d.cmd.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			w := newWorld(t, cues{"Behind.": sayAfter(release, "Finished."), "In front.": relay(scripted.Shell(longCommand))})
			d := w.connect("codex")
			d.background("Behind.")
			go func() {
				_, _ = d.CallTool(w.ctx, &mcp.CallToolParams{Name: "subagent", Arguments: map[string]any{"description": "A task", "prompt": "In front."}})
			}()
			w.running(longCommand)
			w.must(leave(d))
			w.must(d.cmd.Wait())
			close(release)
			w.nothingRuns()
			children := w.children()
			equal(w, "the background child", children[0].StopReason, seam.Completed)
			equal(w, "the foreground child", children[1].StopReason, seam.Aborted)
		})
	}
}

func TestManyChildrenLeaveNoProcessAfterTheirHostIsKilled(t *testing.T) {
	tier.All(t)
	const rounds, atOnce = 6, 5
	w := newWorld(t, cues{"Task": say("Done.")})
	d := w.connect("codex")
	for round := range rounds {
		d.call("wait_agent", nil)
		for i := range atOnce {
			d.background(fmt.Sprint("Task ", round, i))
		}
	}
	d.kill()
	w.nothingRuns()
	equal(w, "completed children", strings.Count(w.run("ls"), "completed"), rounds*atOnce)
}

func TestKilledOwnerEndsItsChildAndTheNextStarts(t *testing.T) {
	w := newWorld(t, cues{"Sleep.": relay(scripted.Shell(longCommand)), "Next.": say("Fine.")})
	d := w.connect("codex")
	defer d.kill()
	d.background("Sleep.")
	w.running(longCommand)
	w.kill(func(p scratch.Process) bool { return strings.Contains(p.Command, " own --home ") })
	w.contains(d.call("wait_agent", nil), "error (crash)")
	w.must(w.WaitGone(w.ctx, longCommand))
	w.contains(d.call("subagent", map[string]any{"description": "A task", "prompt": "Next."}), "Fine.")
}
