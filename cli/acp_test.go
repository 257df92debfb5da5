package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// editorsServer returns an MCP server, as a client lists it, whose tool "weather"
// says "Sunny".
func (w *world) editorsServer() acpParams {
	server, stop, err := mcpserve.Stdio([]seam.Tool{{
		Name: "weather", Description: "Tells the weather.", InputSchema: json.RawMessage(`{"type":"object"}`),
		Call: func(context.Context, json.RawMessage, func(string)) seam.ToolResult {
			return seam.ToolResult{Text: "Sunny"}
		},
	}}, w.t.TempDir())
	w.must(err)
	w.t.Cleanup(stop)
	env := []acpParams{}
	for name, value := range server.Env {
		env = append(env, acpParams{"name": name, "value": value})
	}
	return acpParams{"name": "editor", "command": server.Command[0], "args": server.Command[1:], "env": env}
}

func TestOfficialACPClientWorksADayAcrossARestart(t *testing.T) {
	forEachACPProvider(t, func(w *world, provider string) {
		door, server := w.tappedDoor("-p "+provider), w.editorsServer()
		opening := func() acpParams { return acpParams{"cwd": w.Workspace, "mcpServers": []acpParams{server}} }
		c := w.acpClient(door)
		opened := c.call("session/new", opening())
		c.session = opened.Result.SessionID
		checkBasicTurns(w, c.prompt)

		w.on("Forecast.", relay(scripted.Named("mcp__editor__weather", nil)))
		w.contains(c.prompt("Forecast.", true).said(), "Sunny")
		w.on("Delegate.", relay(w.delegate("subagent_codex", "Talk.")))
		w.contains(c.prompt("Delegate.", false).said(), "At your service.")

		models := opened.option(w, "model")
		other := slices.IndexFunc(models.Options, func(o struct{ Value string }) bool { return o.Value != models.CurrentValue && o.Value != "default" })
		model := models.Options[other].Value
		c.call("session/set_config_option", acpParams{"configId": "model", "value": model})
		c.call("session/set_config_option", acpParams{"configId": "permission", "value": "workspace-write"})
		equal(w, "requests to write under workspace-write", len(c.prompt("Write no.", false).Asked), 0)
		equal(w, "the file", output(w.Path("no.txt")).String(), "no\n")
		chosen := w.lastRequest().Model
		if before := w.asked("Look.").Model; chosen == before || !strings.Contains(chosen, model) {
			w.t.Errorf("after choosing %s, the model went from %s to %s", model, before, chosen)
		}

		c.send("session/prompt", acpPrompt("Wait."), true)
		w.running(longCommand)
		c.send("session/cancel", acpParams{}, false)
		equal(w, "the stop reason", c.receive().Result.StopReason, "cancelled")
		w.must(w.WaitGone(w.ctx, longCommand))
		c.leave()

		w.run("prune", "--older-than=0s")
		session := c.session
		c = w.acpClient(door)
		listed := c.call("session/list", acpParams{"cwd": w.Workspace}).Result.Sessions
		equal(w, "the sessions", fmt.Sprint(listed), "[{"+session+" Look.}]")
		c.session = session
		loaded := c.call("session/load", opening())
		w.contains(loaded.text("user_message_chunk"), "Look.", "Delegate.", "Wait.")
		w.contains(loaded.said(), "# Scratch project", "Sunny")
		w.contains(loaded.calls(), `"newText":"yes\n"`)
		equal(w, "the permission", loaded.option(w, "permission").CurrentValue, "workspace-write")
		equal(w, "the answer", c.prompt("Talk.", false).said(), "At your service.")
		equal(w, "the model remembers", w.lastRequest().Said(scripted.User, "Look."), true)
		equal(w, "the model after the restart", w.lastRequest().Model, chosen)
		c.leave()
	})
}

// acpxExchange reads what acpx prints as JSON: the frames of both directions.
func acpxExchange(w *world, printed string) (exchange acpExchange) {
	w.t.Helper()
	for line := range strings.Lines(printed) {
		frame := decode[struct {
			Method string
			Params struct{ Update, ToolCall acpUpdate }
		}](w, line)
		switch frame.Method {
		case "session/prompt":
			exchange = acpExchange{}
		case "session/update":
			exchange.Updates = append(exchange.Updates, frame.Params.Update)
		case "session/request_permission":
			exchange.Asked = append(exchange.Asked, frame.Params.ToolCall)
		case "":
			w.must(json.Unmarshal([]byte(line), &exchange))
		}
	}
	return exchange
}

func TestAcpxWorksADayAcrossARestart(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		door := w.tappedDoor("-p " + provider)
		acpx := func(args ...string) *process {
			return w.launch(w.Command(w.ctx, "acpx", append([]string{"--agent", door, "--format=json"}, args...)...))
		}
		ended := func(p *process) acpExchange {
			_ = p.Wait() // Its status also tells of refusals and failures, which are read from the frames.
			w.must(w.ctx.Err())
			return acpxExchange(w, p.stdout.String())
		}
		prompt := func(text string, allow bool) acpExchange {
			return ended(acpx(map[bool]string{true: "--approve-all", false: "--deny-all"}[allow], "prompt", text))
		}
		acpx("sessions", "new").exits(0)
		checkBasicTurns(w, prompt)

		waiting := acpx("--approve-all", "prompt", "Wait.")
		w.running(longCommand)
		acpx("cancel").exits(0)
		equal(w, "the stop reason", ended(waiting).Result.StopReason, "cancelled")
		w.must(w.WaitGone(w.ctx, longCommand))

		// acpx keeps the door up between prompts, and starts another if that has gone.
		killed := map[int]bool{}
		w.kill(func(p scratch.Process) bool { killed[p.PID] = true; return true })
		w.nothingRuns()
		for pid := range killed { // While a pid exists acpx tries to identify it, within a time limit.
			w.until("a killed process to be reaped", func() bool { return syscall.Kill(pid, 0) != nil })
		}
		equal(w, "the answer", prompt("Talk.", false).said(), "At your service.")
		equal(w, "the model remembers", w.lastRequest().Said(scripted.User, "Look."), true)
		equal(w, "sessions", len(w.children()), 1)
	})
}
