package cli

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

func TestCompatReachesCodexAndRepliesInItsThread(t *testing.T) {
	w := newWorld(t, cues{"Write.": scripted.Steps(scripted.Do(scripted.Shell("echo hello > made")), scripted.Say("Written.")), "And?": say("That is all.")})
	transport := &mcp.CommandTransport{Command: w.Command(w.ctx, "dsh-gateway", "mcp", "--compat", "codex")}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(w.ctx, transport, nil)
	w.must(err)
	defer func() { _ = session.Close() }()
	d := &door{ClientSession: session, w: w}

	equal(w, "the answer", d.call("codex", map[string]any{"prompt": "Write.", "sandbox": "workspace-write", "approval-policy": "never"}), "Written.")
	equal(w, "the file", output(w.Path("made")).String(), "hello\n")
	equal(w, "the reply", d.call("codex-reply", map[string]any{"threadId": w.children()[0].ID, "prompt": "And?"}), "That is all.")
	equal(w, "Codex has the first turn", w.requestsIn(scripted.Responses)[2].Said(scripted.Assistant, "Written."), true)
}
