package sdkrpc

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestOneShotForkOfAFailedTurn(t *testing.T) {
	b := newBench(t, map[string][]scripted.Reply{"Look.": {scripted.Do(scripted.Shell("cat README.md")), scripted.Fail(http.StatusUnauthorized, "No.")}, "Go on.": {scripted.Say("Done.")}})
	b.write("AGENTS.md", "Indent with tabs.")
	b.write("pier/AGENTS.md", "Mind the gap.")
	source, err := b.run(t.Context(), seam.Request{Prompt: "Look.", Mode: seam.Continuable, Persona: "You keep a lighthouse."})
	ended(t, source, err, seam.Errored, seam.FailureAuth)

	fork, err := b.run(t.Context(), seam.Request{Prompt: "Go on.", Fork: source.ID, Workspace: "pier", Persona: "You pilot a ferry."})
	ended(t, fork, err, seam.Completed, "")
	sent := b.lastRequest()
	expect.Contains(t, sent.LastResult(), "Scratch project") // A retold result would be the user's text.
	expect.Contains(t, string(sent.Body), "ferry", "Mind the gap.")
	expect.Equal(t, "the source's persona", sent.Contains("lighthouse"), false)
	saved, _ := filepath.Glob(filepath.Join(b.DshHome, "sessions", "*", "*"))
	expect.Equal(t, "saved sessions", len(saved), 1)

	fork, err = b.run(t.Context(), seam.Request{Prompt: "Go on.", Fork: source.ID, NoInstructionFiles: true})
	ended(t, fork, err, seam.Completed, "")
	expect.Contains(t, b.lastRequest().Messages[0].Text, "Scratch project")
	expect.Equal(t, "an instruction file", b.lastRequest().Contains("tabs"), false)
}
