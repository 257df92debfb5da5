package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestOneShotForkOfAFailedTurn(t *testing.T) {
	b := newScriptedBench(t, seam.ReadOnly, func(r *scripted.Request) scripted.Reply {
		if !r.Contains("ferry") {
			return scripted.Steps(scripted.Do(scripted.Shell("cat README.md")), scripted.Fail(http.StatusBadRequest, "No."))(r)
		}
		return scripted.Steps(scripted.Reply{}, scripted.Do(scripted.Shell("touch written")), scripted.Answer(`{"ok":true}`))(r)
	})
	b.spec.Persist, b.spec.Instructions = true, "You are read-only."
	source := runTurn(t.Context(), b.open(), nil)
	source.expect(t, seam.Errored, seam.FailureModel)
	reports := source.of(seam.EventSession)

	b.spec.Fork, b.spec.Persist = reports[len(reports)-1].Conversation, false
	b.spec.Permission, b.spec.Instructions = seam.WorkspaceWrite, "You pilot a ferry.\n\nYou are workspace-write."
	b.spec.Schema = json.RawMessage(`{"type":"object","properties":{"ok":{"type":"boolean"}},"additionalProperties":false}`)
	fork := b.run()
	expect.Contains(t, fmt.Sprint(b.lastRequest().Results()), "Scratch project")
	expect.Contains(t, string(b.lastRequest().Schema), `"ok"`)
	expect.Equal(t, "the fork wrote", exists(b.Path("written")), true)
	expect.Equal(t, "the fork's input tokens", fork.inputTokens(), int64(2*scripted.DefaultUsage.Input))
	saved, _ := filepath.Glob(filepath.Join(filepath.Dir(b.CodexConfig), "sessions", "*", "*", "*", "*"))
	expect.Equal(t, "saved threads", len(saved), 1)
}

func TestForkThatWouldKeepItsSourcesSettingsFails(t *testing.T) {
	source := seam.Spec{Workspace: "/project", Persona: "You keep a lighthouse.", Permission: seam.ReadOnly}
	state, err := json.Marshal(resumeState{ModelProvider: openAI, Legacy: legacyOf(source)})
	expect.NoError(t, err)
	source.Fork = &seam.Conversation{State: state}
	expect.NoError(t, checkFork(source, openAI))
	for _, test := range []struct {
		reason string
		change func(*seam.Spec)
	}{
		{"persona", func(s *seam.Spec) { s.Persona = "" }},
		{"persona", func(s *seam.Spec) { s.Persona = "You pilot a ferry." }},
		{"tools", func(s *seam.Spec) { s.Tools = []seam.Tool{{Name: "report"}} }},
		{"instruction files", func(s *seam.Spec) { s.Workspace = "/elsewhere" }},
		{"instruction files", func(s *seam.Spec) { s.NoInstructionFiles = true }},
		{"another model", func(s *seam.Spec) { s.Model = "gpt-5.5" }},
		{"model provider", func(s *seam.Spec) { s.ModelProvider = "other" }},
	} {
		spec := source
		test.change(&spec)
		expect.Contains(t, fmt.Sprint(checkFork(spec, cmp.Or(spec.ModelProvider, openAI))), test.reason)
	}
}
