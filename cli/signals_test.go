package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// flood is more text than a pipe holds.
var flood = strings.Repeat("All work and no play. ", 20_000)

// floodThenSleep says more than a pipe holds, and leaves a command running.
var floodThenSleep = scripted.Steps(scripted.Reply{Text: flood, Calls: []scripted.Call{scripted.Shell(longCommand)}})

func (w *world) pipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	w.must(err)
	w.t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func (w *world) isFull(pipe *os.File) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLOUT}}, 0)
	return err == nil && ready == 0
}

// fullPipe returns the end to write of a pipe that has no room, and no one reading.
func (w *world) fullPipe() *os.File {
	_, writer := w.pipe()
	for !w.isFull(writer) {
		_, err := writer.Write(make([]byte, os.Getpagesize()))
		w.must(err)
	}
	return writer
}

func (w *world) endsAt(signal syscall.Signal, cmd *exec.Cmd, status exit) {
	w.t.Helper()
	w.must(cmd.Process.Signal(signal))
	(&process{Cmd: cmd, w: w}).exits(status)
}

func TestOneSignalEndsARunWhoseOutputIsBlocked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signal syscall.Signal
		args   []string
		block  func(*exec.Cmd, *os.File)
	}{
		"the answer":   {syscall.SIGTERM, nil, func(cmd *exec.Cmd, full *os.File) { cmd.Stdout = full }},
		"the events":   {syscall.SIGHUP, []string{"--events"}, func(cmd *exec.Cmd, full *os.File) { cmd.Stdout = full }},
		"the progress": {syscall.SIGINT, nil, func(cmd *exec.Cmd, full *os.File) { cmd.Stderr = full }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cues{"Flood.": floodThenSleep})
			cmd := w.Command(w.ctx, "dsh-gateway", append([]string{"run", "-p", "codex", fullAccess, "Flood."}, c.args...)...)
			c.block(cmd, w.fullPipe())
			w.must(cmd.Start())
			w.running(longCommand)
			w.endsAt(c.signal, cmd, exitAborted)
			w.nothingRuns()
			equal(w, "stop reason", w.children()[0].StopReason, seam.Aborted)
		})
	}
}

func TestOneSignalEndsAViewerWhoseOutputIsBlocked(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for _, command := range []string{"logs -f", "logs --json", "wait", "show"} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, cues{"Flood.": say(flood)})
			id := w.start("-p", "spawn", "Flood.")
			w.run("wait", id)
			cmd := w.Command(w.ctx, "dsh-gateway", append(strings.Fields(command), id)...)
			_, unread := w.pipe()
			cmd.Stdout = unread
			w.must(cmd.Start())
			w.until("a full pipe", func() bool { return w.isFull(unread) })
			w.endsAt(syscall.SIGTERM, cmd, exitAborted)
		})
	}
}

// stallClientOf starts a door, asks it to "Flood.", and stops reading. It returns once
// the door's output is blocked. The second of args is the provider.
func (w *world) stallClientOf(door string, args ...string) *exec.Cmd {
	cmd := w.Command(w.ctx, "dsh-gateway", append([]string{door}, args...)...)
	requests, err := cmd.StdinPipe()
	w.must(err)
	reader, writer := w.pipe()
	cmd.Stdout = writer
	w.must(cmd.Start())
	ids, answers := 0, bufio.NewReader(reader)
	request := func(method, params string) {
		ids++
		_, err := fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", ids, method, params)
		w.must(err)
	}
	call := func(method, params string) (line string) {
		for request(method, params); !strings.Contains(line, `"result"`); {
			line, err = answers.ReadString('\n')
			w.must(err)
		}
		return line
	}
	const text = `[{"type":"text","text":"Flood."}]`
	switch door {
	case "mcp":
		call("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host"}}`)
		request("tools/call", fmt.Sprintf(`{"name":"subagent","arguments":{"description":"A task","prompt":"Flood.","cwd":%q}}`, w.Workspace))
		// It streams nothing, but an answer repeats its request's id.
		w.running(longCommand)
		_, err = fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%q,"method":"ping"}`+"\n", flood)
		w.must(err)
	case "acp":
		call("initialize", `{"protocolVersion":1}`)
		session := decode[acpExchange](w, call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, w.Workspace)))
		request("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":%s}`, session.Result.SessionID, text))
	case "sdk":
		call("initialize", fmt.Sprintf(`{"cwd":%q,"provider":%q,"model":"any"}`, w.Workspace, args[1]))
		request("session/prompt", `{"sessionId":"s","contentBlocks":`+text+`}`)
	}
	w.until("a full pipe", func() bool { return w.isFull(writer) })
	return cmd
}

func TestOneSignalEndsADoorWhoseClientHasStoppedReading(t *testing.T) {
	t.Parallel()
	for _, door := range []string{"mcp", "acp", "sdk"} {
		t.Run(door, func(t *testing.T) {
			w := newWorld(t, cues{"Flood.": floodThenSleep})
			w.endsAt(syscall.SIGTERM, w.stallClientOf(door, "-p", "spawn", fullAccess), 0)
			w.nothingRuns()
		})
	}
}

func TestAReaderThatIsBehindGetsTheResultAfterASignal(t *testing.T) {
	w := newWorld(t, cues{"Flood.": floodThenSleep})
	cmd := w.Command(w.ctx, "dsh-gateway", "run", "-p", "spawn", fullAccess, "--events", "Flood.")
	reader, writer := w.pipe()
	cmd.Stdout = writer
	w.must(cmd.Start())
	w.running(longCommand)
	w.until("a full pipe", func() bool { return w.isFull(writer) })
	w.must(writer.Close())
	w.must(cmd.Process.Signal(syscall.SIGTERM))
	w.must(w.WaitGone(w.ctx, longCommand))
	events, err := io.ReadAll(reader)
	w.must(err)
	(&process{Cmd: cmd, w: w}).exits(exitAborted)
	lines := strings.Split(strings.TrimSpace(string(events)), "\n")
	equal(w, "stop reason", decode[seam.Result](w, lines[len(lines)-1]).StopReason, seam.Aborted)
}
