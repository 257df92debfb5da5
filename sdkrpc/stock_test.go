package sdkrpc

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// useStockServer gives the user a profile with dsh's own SDK server.
func (b *bench) useStockServer() {
	b.t.Helper()
	b.configure("profiles/sdk/package.json", `{"dsh":{"profile":{"bundles":["@deepseek-ai/dsh-base"]}}}`)
	b.configure("profiles/sdk/cordis.patch.yml", `
- {id: session-title-llm, disabled: true}
- insert: [{id: sdk, name: '@deepseek-ai/dsh-sdk-jsonrpc-server', inject: [agentLoop]}]
`)
	modules := filepath.Join(runtimes.Dsh.Dir(b.Runtimes), "node_modules")
	expect.NoError(b.t, os.Symlink(modules, filepath.Join(b.DshHome, "profiles", "sdk", "node_modules")))
	b.backend.Provider = New(Options{Command: []string{"dsh", "--profile", "sdk"}})
}

func TestStockServerAnswersAfterItsSubAgents(t *testing.T) {
	release := make(chan struct{})
	b := newBench(t, map[string][]scripted.Reply{
		"Go.": {
			scripted.Do(scripted.Shell("cat README.md"), scripted.Named("subagent", object{"description": "Help", "prompt": "Help me."})),
			scripted.Say("I am waiting."), scripted.Say("It has answered."),
		},
		"Help me.": {{Text: "Here.", Hold: release}},
	})
	b.useStockServer()
	b.write(".env", "DEEPSEEK_BASE_URL=http://127.0.0.1:1\n") // dsh would refuse to start.

	chat := b.chat(seam.ChatOptions{Request: seam.Request{Model: "my-model", MaxOutputTokens: 4321}})
	said := ""
	result, err := chat.Prompt(t.Context(), seam.Message{Text: "Go."}, func(event seam.Event) {
		if event.Type == seam.EventText {
			if said += event.Text; said == "I am waiting." {
				close(release)
			}
		}
	})
	ended(t, result, err, seam.Completed, "")
	last := b.lastRequest()
	expect.Equal(t, "the output", result.Output, "It has answered.")
	expect.Equal(t, "the model and limit", []any{last.Model, last.MaxOutputTokens}, []any{"my-model", 4321})
	expect.Contains(t, last.Results()[0], "# Scratch project")
}

func TestStockServerIsEndedToCancel(t *testing.T) {
	const command = "sleep 602"
	b := newBench(t, map[string][]scripted.Reply{"Go.": {{Text: "So far", Calls: []scripted.Call{scripted.Shell(command)}}}})
	b.useStockServer()
	ctx, cancel := context.WithCancel(t.Context())
	running := make(chan error, 1)
	go func() {
		defer cancel()
		_, err := b.WaitRunning(ctx, command)
		running <- err
	}()
	result, err := b.run(ctx, seam.Request{Prompt: "Go."})
	cancel()
	ended(t, result, err, seam.Aborted, "")
	expect.NoError(t, <-running)
	expect.Equal(t, "the output", result.Output, "So far")
	expect.NoError(t, b.WaitGone(t.Context(), command))

	_, err = b.run(t.Context(), seam.Request{Prompt: "Go.", ModelProvider: "nobody"})
	refused(t, err, seam.CodeStartFailed, "nobody")
}
