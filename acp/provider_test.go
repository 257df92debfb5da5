package acp

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/acptest"
	"github.com/dsh-gateway/dsh-gateway/internal/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAHandshakeLastsUntilTheProgramOrTheCacheChanges(t *testing.T) {
	program := filepath.Join(t.TempDir(), "agent")
	must(t, os.WriteFile(program, []byte("1"), 0o700))
	options := Options{Command: []string{program}, Cache: t.TempDir()}
	for _, path := range []string{filepath.Join(options.Cache, identity(options.Command)), program} {
		must(t, New(options).(seam.Prober).Probe(t.Context(), (&fakeAgent{t: t}).spec(seam.Spec{})))
		equal(t, "unprobed after a probe", New(options).Describe(nil).Unprobed, false)
		must(t, os.WriteFile(path, []byte("{}"), 0o700))
		equal(t, "unprobed after a change to "+path, New(options).Describe(nil).Unprobed, true)
	}
}

func TestClaimsThatCannotBeHonouredAreRefused(t *testing.T) {
	for claim, want := range map[string]string{"toolFilter": "no way to ask", "steer": "does not offer", "stear": "unknown name", "effort": "<nil>"} {
		p := New(Options{Command: os.Args[:1], Capabilities: map[string]bool{claim: true}})
		must(t, p.(seam.Prober).Probe(t.Context(), (&fakeAgent{t: t}).spec(seam.Spec{})))
		description := p.Describe(nil)
		contains(t, fmt.Sprint(description.Unready), want)
		equal(t, "effort", description.Capabilities.Effort, claim == "effort")
	}
}

func TestAFailedOpenSaysWhatToDo(t *testing.T) {
	model := object{"id": "m", "category": "model", "currentValue": "a", "options": []object{{"value": "a"}, {"value": "b"}}}
	for want, answers := range map[string]object{
		"speaks version 2":             {protocol.MethodInitialize: object{"protocolVersion": 2}},
		`no model "c"; it offers a, b`: {protocol.MethodNewSession: object{"sessionId": "s", "configOptions": []object{model}}},
		" --login`": {
			protocol.MethodInitialize: object{"protocolVersion": 1, "authMethods": []object{{"type": "terminal", "args": []string{"--login"}}}},
			protocol.MethodNewSession: &wire.Error{Code: protocol.CodeAuthRequired},
		},
	} {
		_, err := New(Options{Command: os.Args[:1]}).Open(t.Context(), (&fakeAgent{t: t, answers: answers}).spec(seam.Spec{Model: "c"}))
		contains(t, fmt.Sprint(err), want)
	}
}

// Each real agent answers through the capture tool although every request is
// denied, and is then resumed by another process.
func TestPresetsCaptureAndResume(t *testing.T) {
	for name := range presets {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := scratchtest.New(t, scripted.Steps(scripted.Do(scripted.Named("structured_output", object{"a": 1})), scripted.Say("done")))
			spec := (&fakeAgent{t: t}).spec(seam.Spec{Env: world.Env, Instructions: "Be brief.", Schema: []byte(`{"type":"object"}`)})
			spec.Workspace = world.Workspace
			spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
				process, err := proc.Start(proc.Command{Argv: argv, Dir: world.Workspace, Env: slices.Concat(world.Env, env)})
				return acptest.Watch(t, process), err
			}
			run := func() *record {
				session, err := New(Options{Preset: name}).Open(t.Context(), spec)
				must(t, err)
				defer func() { _ = session.Close() }()
				got := runTurn(t.Context(), session, "Go.", nil)
				must(t, got.err)
				equal(t, "the ending after "+got.Diagnostic, got.StopReason, seam.Completed)
				equal(t, "the text", got.text(seam.EventText), "done")
				return got
			}
			first := run()
			equal(t, "the structured answer", string(first.Structured), `{"a":1}`)
			spec.Resume, spec.Schema = first.events[seam.EventSession][0].Conversation, nil
			run()
			requests := world.Model.Requests()
			equal(t, "whether the model saw its first answer", requests[len(requests)-1].Said(scripted.Assistant, "done"), true)
		})
	}
}
