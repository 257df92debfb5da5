package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAHandshakeLastsUntilTheProgramOrTheCacheChanges(t *testing.T) {
	program := filepath.Join(t.TempDir(), "agent")
	expect.NoError(t, os.WriteFile(program, []byte("1"), 0o700))
	options := Options{Command: []string{program}, Cache: t.TempDir()}
	for _, path := range []string{filepath.Join(options.Cache, identity(options.Command)), program} {
		expect.NoError(t, New(options).(seam.Prober).Probe(t.Context(), (&fakeAgent{t: t}).spec(seam.Spec{})))
		expect.Equal(t, "unprobed after a probe", New(options).Describe(nil).Unprobed, false)
		expect.NoError(t, os.WriteFile(path, []byte("{}"), 0o700))
		expect.Equal(t, "unprobed after a change to "+path, New(options).Describe(nil).Unprobed, true)
	}
}

func TestClaimsThatCannotBeHonouredAreRefused(t *testing.T) {
	for claim, want := range map[string]string{"toolFilter": "no way to ask", "steer": "does not offer", "stear": "unknown name", "effort": "<nil>"} {
		p := New(Options{Command: os.Args[:1], Capabilities: map[string]bool{claim: true}})
		expect.NoError(t, p.(seam.Prober).Probe(t.Context(), (&fakeAgent{t: t}).spec(seam.Spec{})))
		description := p.Describe(nil)
		expect.Contains(t, fmt.Sprint(description.Unready), want)
		expect.Equal(t, "effort", description.Capabilities.Effort, claim == "effort")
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
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestAResumeCarriesThePersonaAndATurnItsImage(t *testing.T) {
	offered := object{"sessionCapabilities": object{"resume": object{}, "systemPrompt": object{}}, "promptCapabilities": object{"image": true}}
	f := &fakeAgent{t: t, play: func(*fakeAgent) (any, error) { return endTurn, nil },
		answers: object{protocol.MethodInitialize: object{"protocolVersion": 1, "agentCapabilities": offered}}}
	session := f.open(seam.Spec{Resume: &seam.Conversation{ID: "s"}, Instructions: "Be brief."})
	_, err := session.Turn(t.Context(), seam.Message{Text: "Look.", Images: []seam.Image{{MediaType: "image/png", Data: []byte("png")}}}, func(seam.Event) {})
	expect.NoError(t, err)
	expect.Contains(t, f.requests(), protocol.MethodResumeSession, `"mode":"append"`, `"text":"Be brief."`, `"text":"Look."`, `"data":"cG5n"`)
}

func TestCodexGetsTablesInWhichOurSettingsWin(t *testing.T) {
	theirs := `CODEX_CONFIG={"model":"m","features":{"hooks":true,"a":true},"features.plugins":true,"features.b":true}`
	prepared, err := prepareCodex(seam.Spec{Env: []string{theirs}, Workspace: t.TempDir(), Permission: seam.ReadOnly, Hidden: []string{"KEY"}})
	expect.NoError(t, err)
	expect.Contains(t, prepared.env[0], `"model":"m"`, `"features":{"a":true,"apps":false,"b":true,`, `"hooks":false,`, `"plugins":false,`,
		`"shell_environment_policy":{"set":{"KEY":""}}`)
}
