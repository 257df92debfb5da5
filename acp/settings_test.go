package acp

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func selectOption(category, current string, values ...string) object {
	var choices []object
	for _, value := range values {
		choices = append(choices, object{"value": value, "name": strings.ToUpper(value)})
	}
	return object{"id": "the-" + category, "category": category, "currentValue": current, "options": choices}
}

// withModes returns an agent that has modes in their older form, and starts in the wide one.
func withModes(t *testing.T, play func(*fakeAgent) (any, error)) *fakeAgent {
	modes := object{"currentModeId": "wide", "availableModes": []object{{"id": "wide"}, {"id": "plan"}}}
	return &fakeAgent{t: t, play: play, modes: map[seam.Permission]string{seam.ReadOnly: "plan"},
		answers: object{protocol.MethodNewSession: object{"sessionId": "s", "modes": modes}}}
}

var widened = object{"sessionUpdate": "current_mode_update", "currentModeId": "wide"}

func TestAChildThatLeavesItsModeFailsAtOnce(t *testing.T) {
	for _, update := range []object{widened, {"sessionUpdate": "config_option_update", "configOptions": []object{selectOption("mode", "wide")}}} {
		f := withModes(t, func(f *fakeAgent) (any, error) {
			f.update(update)
			<-t.Context().Done()
			return endTurn, nil
		})
		got := runTurn(t.Context(), f.open(seam.Spec{Permission: seam.ReadOnly}), "Go.", nil)
		expect.Equal(t, "the ending", got.StopReason, seam.Errored)
		expect.Equal(t, "whether the agent is given up", got.err != nil, true)
		expect.Contains(t, got.Diagnostic, `from the mode "plan" to "wide"`)
	}
}

func TestARootMayLeaveItsModeUntilTheNextTurn(t *testing.T) {
	f := withModes(t, func(f *fakeAgent) (any, error) {
		f.update(widened)
		return endTurn, nil
	})
	session := f.open(seam.Spec{Root: true, Permission: seam.ReadOnly})
	for turns := 1; turns <= 2; turns++ {
		expect.Equal(t, "the ending", runTurn(t.Context(), session, "Go.", nil).StopReason, seam.Completed)
		expect.Equal(t, "the times the mode was set", strings.Count(f.requests(), `"modeId":"plan"`), turns)
	}
	expect.Contains(t, f.requests(), protocol.MethodSetMode)
}

func TestNoModelApprovesInTheCallersPlace(t *testing.T) {
	for _, test := range []struct {
		first   string
		root    bool
		changed bool
	}{{"auto", false, true}, {"plan", false, false}, {"auto", true, false}} {
		modes := object{"currentModeId": test.first, "availableModes": []object{{"id": "auto"}, {"id": "default"}, {"id": "plan"}}}
		f := &fakeAgent{t: t, answers: object{protocol.MethodNewSession: object{"sessionId": "s", "modes": modes}}}
		p := New(Options{Preset: "claude-agent-acp", Command: os.Args[:1]})
		expect.NoError(t, p.(seam.Prober).Probe(t.Context(), f.spec(seam.Spec{Root: test.root, Permission: seam.ProviderManaged})))
		expect.Equal(t, fmt.Sprintf("whether the asking mode was set for %+v", test), strings.Contains(f.requests(), `"modeId":"default"`), test.changed)
	}
}

func TestARowThatNamesAMissingModeIsUnready(t *testing.T) {
	for mode, want := range map[string]string{"plan": "<nil>", "plna": `"plna", which the agent lacks`} {
		p := New(Options{Command: os.Args[:1], Modes: map[seam.Permission]string{seam.ReadOnly: mode}})
		expect.NoError(t, p.(seam.Prober).Probe(t.Context(), withModes(t, nil).spec(seam.Spec{})))
		expect.Contains(t, fmt.Sprint(p.Describe(nil).Unready), want)
	}
}

func TestChoicesFollowTheModelInUse(t *testing.T) {
	f := &fakeAgent{t: t, answers: object{
		protocol.MethodNewSession: object{"sessionId": "s", "configOptions": []object{selectOption("model", "x/a", "x/a", "x/b")}},
		protocol.MethodSetConfigOption: object{"configOptions": []object{
			selectOption("model", "x/b", "x/a", "x/b"), selectOption("thought_level", "low", "low", "high"),
		}},
	}}
	choices, err := f.open(seam.Spec{Model: "b"}).(seam.Chooser).Choices(t.Context())
	expect.NoError(t, err)
	expect.Contains(t, f.requests(), `"configId":"the-model"`, `"value":"x/b"`)
	expect.Equal(t, "the choices", choices, seam.Choices{Model: "x/b", Effort: "low", Models: []seam.ModelChoice{
		{ID: "x/a", Name: "X/A"}, {ID: "x/b", Name: "X/B", Efforts: []string{"low", "high"}},
	}})
}
