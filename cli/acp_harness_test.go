package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/acptest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func forEachACPProvider(t *testing.T, test func(w *world, provider string)) {
	t.Parallel()
	for _, provider := range []string{"dsh", "codex", "claude-code"} {
		t.Run(provider, func(t *testing.T) {
			if provider != "dsh" {
				tier.All(t)
			}
			w := newWorld(t, cues{
				"Look.": relay(scripted.Shell("cat README.md")),
				"Wait.": relay(scripted.Shell(longCommand)),
				"Fail.": scripted.Steps(scripted.Fail(400, "The model is out of order.")),
				"Talk.": say("At your service."),
			})
			w.on("Write yes.", relay(scripted.WriteFile(w.Path("yes.txt"), "yes\n")))
			w.on("Write no.", relay(scripted.WriteFile(w.Path("no.txt"), "no\n")))
			test(w, provider)
		})
	}
}

// tappedDoor returns a program that runs the ACP door with these options and keeps its
// frames. They are checked against the official schema when the test ends.
func (w *world) tappedDoor(options string) string {
	dir, err := os.MkdirTemp(w.Dir, "frames")
	w.must(err)
	program := filepath.Join(dir, "door")
	w.must(w.WriteFile(program, fmt.Sprintf("#!/bin/bash\nexec dsh-gateway acp %s < <(exec tee %[2]q/$$.in) > >(exec tee %[2]q/$$.out)\n", options, dir)))
	w.must(os.Chmod(program, 0o700))
	w.t.Cleanup(func() {
		taps, _ := filepath.Glob(filepath.Join(dir, "*.out"))
		if len(taps) == 0 {
			w.t.Error("the door never ran")
		}
		for _, sent := range taps {
			checker := acptest.NewChecker(w.t)
			for line := range strings.Lines(output(strings.TrimSuffix(sent, ".out") + ".in").String()) {
				checker.Received([]byte(line))
			}
			for line := range strings.Lines(output(sent).String()) {
				checker.Sent([]byte(line))
			}
		}
	})
	return program
}

// An acpExchange is the answer to one request, and all that came before it.
type acpExchange struct {
	Result struct {
		SessionID, StopReason string
		Sessions              []struct{ SessionID, Title string }
		ConfigOptions         []acpOption
		Commands              []string
		AuthMethods           []struct{ ID, Description string }
	}
	Error struct {
		Code    int
		Message string
		Data    struct{ Failure string }
	}
	Updates, Asked []acpUpdate
}

type acpOption struct {
	ID, CurrentValue string
	Options          []struct{ Value string }
}

type acpUpdate struct {
	SessionUpdate, Title, Kind, Status string
	Content, Locations, Options        json.RawMessage
}

// text joins the chunks of one kind.
func (x acpExchange) text(kind string) string {
	var text strings.Builder
	for _, update := range x.Updates {
		var block struct{ Text string }
		if update.SessionUpdate == kind && json.Unmarshal(update.Content, &block) == nil {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}

// said returns the agent's words, and then its error if it gave one.
func (x acpExchange) said() string { return x.text("agent_message_chunk") + x.Error.Message }

// calls describes the updates of tool calls, one a line.
func (x acpExchange) calls() string {
	var lines strings.Builder
	for _, u := range x.Updates {
		if strings.HasPrefix(u.SessionUpdate, "tool_call") {
			fmt.Fprintf(&lines, "%s %s %s %s %s\n", u.Status, u.Kind, u.Title, u.Locations, u.Content)
		}
	}
	return lines.String()
}

func (x acpExchange) option(w *world, id string) acpOption {
	w.t.Helper()
	i := slices.IndexFunc(x.Result.ConfigOptions, func(o acpOption) bool { return o.ID == id })
	if i < 0 {
		w.t.Fatalf("no option %s in %+v", id, x)
	}
	return x.Result.ConfigOptions[i]
}

// checkBasicTurns plays the turns that every client must get through, with prompt
// sending one and answering its requests for permission.
func checkBasicTurns(w *world, prompt func(text string, allow bool) acpExchange) {
	w.t.Helper()
	look := prompt("Look.", false)
	equal(w, "the stop reason", look.Result.StopReason, "end_turn")
	w.contains(look.said(), "# Scratch project")
	w.contains(look.calls(), "in_progress ", "README.md", "completed ", "# Scratch project")

	granted := prompt("Write yes.", true)
	equal(w, "requests to write", len(granted.Asked), 1)
	equal(w, "the allowed file", output(w.Path("yes.txt")).String(), "yes\n")
	w.contains(granted.calls(), "pending edit", `"path":"`+w.Path("yes.txt"), `"type":"diff"`, `"newText":"yes\n"`)

	refused := prompt("Write no.", false)
	equal(w, "requests to write", len(refused.Asked), 1)
	equal(w, "the refused file", output(w.Path("no.txt")).String(), "")
	w.contains(refused.calls(), "failed ")

	failed := prompt("Fail.", false)
	equal(w, "the stop reason of a failure", failed.Result.StopReason, "")
	equal(w, "the failure", failed.Error.Data.Failure, "model")
	w.contains(failed.Error.Message, "out of order")
}

// An acpClient works testdata/acp-client.mjs, which is built on the official SDK.
type acpClient struct {
	*process
	commands io.WriteCloser
	answered int
	session  string
	greeting acpExchange
}

type acpParams = map[string]any

func (w *world) acpClient(door string) *acpClient {
	w.t.Helper()
	dir, err := os.MkdirTemp(w.Dir, "client")
	w.must(err)
	script := filepath.Join(dir, "client.mjs")
	w.must(w.WriteFile(script, output("testdata/acp-client.mjs").String()))
	w.must(os.Symlink(filepath.Join(scratchtest.Peers(w.t), "node_modules"), filepath.Join(dir, "node_modules")))
	command := w.Command(w.ctx, "node", script, door)
	command.Dir = w.Home // The session's directory must come from the protocol.
	commands, err := command.StdinPipe()
	w.must(err)
	c := &acpClient{process: w.launch(command), commands: commands}
	c.greeting = c.call("initialize", acpParams{"protocolVersion": 1})
	return c
}

func (c *acpClient) send(method string, params acpParams, allow bool) {
	c.sendAnswering(method, params, map[bool]string{true: "allow_once"}[allow])
}

// sendAnswering names the kind of option to choose in a request for permission. The empty one rejects.
func (c *acpClient) sendAnswering(method string, params acpParams, answer string) {
	if c.session != "" {
		params["sessionId"] = c.session
	}
	c.w.must(json.NewEncoder(c.commands).Encode(acpParams{"method": method, "params": params, "answer": answer}))
}

func (c *acpClient) receive() acpExchange {
	c.w.t.Helper()
	c.w.until("an answer", func() bool { return strings.Count(c.stdout.String(), "\n") > c.answered })
	c.answered++
	return decode[acpExchange](c.w, strings.Split(c.stdout.String(), "\n")[c.answered-1])
}

// call makes a request that must succeed.
func (c *acpClient) call(method string, params acpParams) acpExchange {
	c.w.t.Helper()
	c.send(method, params, false)
	exchange := c.receive()
	if exchange.Error.Message != "" {
		c.w.t.Fatalf("%s: %s\n%s", method, exchange.Error.Message, c.stderr)
	}
	return exchange
}

func acpPrompt(text string) acpParams {
	return acpParams{"prompt": []acpParams{{"type": "text", "text": text}}}
}

func (c *acpClient) prompt(text string, allow bool) acpExchange {
	c.w.t.Helper()
	c.send("session/prompt", acpPrompt(text), allow)
	return c.receive()
}

func (c *acpClient) answering(text, answer string) acpExchange {
	c.w.t.Helper()
	c.sendAnswering("session/prompt", acpPrompt(text), answer)
	return c.receive()
}

// leave closes the door's input, which must end it and all that it started.
func (c *acpClient) leave() {
	c.w.t.Helper()
	c.w.must(c.commands.Close())
	c.exits(0)
	c.w.nothingRuns()
}
