package bench

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
)

func BenchmarkAnswer(b *testing.B) {
	for _, product := range []struct {
		provider, adapter    string
		bare                 func(w *world, save bool) latency
		overBare, acpx, door float64
	}{
		{"codex", "codex-acp", (*world).bareCodex, 1.25, 10, 4},
		{"claude-code", "claude-agent-acp", (*world).bareClaude, 0.95, 4, 2.5},
	} {
		b.Run(product.provider, func(b *testing.B) {
			w, name := newWorld(b), product.provider
			// As most people have it.
			w.must(os.Remove(filepath.Join(w.Bin, "codex")), os.Symlink(filepath.Join(runtimes.Codex.Dir(w.Runtimes), "node_modules", ".bin", "codex"), filepath.Join(w.Bin, "codex")))
			alone := func(contender func() latency) func() latency {
				return func() latency { defer w.quiet(); return contender() }
			}
			got := inTurn(
				alone(func() latency { return product.bare(w, false) }),
				alone(func() latency { return w.answered("dsh-gateway", "run", "-p", name, question) }),
				alone(func() latency { return w.overMCP(name) }),
				alone(func() latency { return w.whole("acpx", "--agent", product.adapter, "exec", question) }),
				alone(func() latency { return w.whole("dsh-gateway", "run", "-p", name, question) }),
				alone(func() latency { return w.overACP(product.adapter) }),
				alone(func() latency { return w.overACP("dsh-gateway", "acp", "-p", name) }),
				alone(func() latency { return product.bare(w, true) }),
			)
			compare(name+": answer by `run`, against the bare runtime", got[1], got[0], atMost(product.overBare))
			compare(name+": answer by MCP, against the bare runtime that saves its conversation too", got[2], got[7], atMost(product.overBare))
			compare(name+": `acpx exec`, against `run`, whole process", got[3], got[4], atLeast(product.acpx))
			compare(name+": first answer by "+product.adapter+", against `acp`", got[5], got[6], atLeast(product.door))
		})
	}
}

// BenchmarkSandboxedClaude gives the bare SDK the sandbox that every bounded child has.
func BenchmarkSandboxedClaude(b *testing.B) {
	w := newWorld(b)
	got := inTurn(
		func() latency {
			defer w.quiet()
			return w.answered("dsh-gateway", "run", "-p", "claude-code", question)
		},
		func() latency { defer w.quiet(); return w.claudeSDK(false, true) },
	)
	compare("claude-code: answer by `run`, against the bare runtime with its sandbox on", got[0], got[1], atMost(0.95))
}

func (w *world) bareCodex(save bool) latency {
	p := w.launch(runtimes.Codex.Executable(w.Runtimes), "app-server", "--stdio")
	defer p.finish()
	p.call("initialize", object{"clientInfo": object{"name": "bench", "version": "0"}}, nil)
	p.notify("initialized", object{})
	thread, _ := p.call("thread/start", object{"cwd": w.Workspace, "sandbox": "read-only", "ephemeral": !save}, nil)["thread"].(object)
	p.call("turn/start", object{"threadId": thread["id"], "input": []object{{"type": "text", "text": question}}}, nil)
	p.until(answer)
	return p.until("turn/completed")
}

func (w *world) bareClaude(save bool) latency { return w.claudeSDK(save, false) }

func (w *world) claudeSDK(save, sandbox bool) latency {
	script, err := filepath.Abs("testdata/bare-claude.mjs")
	w.must(err)
	return w.answered("node", script, filepath.Join(runtimes.ClaudeSDK.Dir(w.Runtimes), "node_modules", runtimes.ClaudeSDK.Package, "sdk.mjs"), question, strconv.FormatBool(save), strconv.FormatBool(sandbox))
}

// answered returns how long a program takes to print the answer.
func (w *world) answered(name string, args ...string) latency {
	p := w.launch(name, args...)
	defer p.finish()
	return p.until(answer)
}

// whole returns how long a program takes to print the answer and exit.
func (w *world) whole(name string, args ...string) latency {
	p := w.launch(name, args...)
	w.contains(p.finish(), answer)
	return since(p.began)
}

// overMCP times only the call, as a host keeps its servers running.
func (w *world) overMCP(provider string) latency {
	p := w.launch("dsh-gateway", "mcp", "-p", provider)
	defer p.finish()
	p.call("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "0"}}, nil)
	p.notify("notifications/initialized", object{})
	began := time.Now()
	w.contains(p.call("tools/call", object{"name": "subagent", "arguments": object{"description": "Ask", "prompt": question}}, nil), answer)
	return since(began)
}

func (w *world) overACP(name string, args ...string) latency {
	p := w.launch(name, args...)
	defer p.finish()
	_, prompt := p.openSession()
	chunks := 0
	prompt(question, func(line []byte) { chunks += bytes.Count(line, []byte("agent_message_chunk")) })
	if chunks == 0 {
		w.b.Fatalf("%s said nothing", name)
	}
	return since(p.began)
}
