package dialects

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestScriptsGiveWhatTheyGiveOnTheRealEngines(t *testing.T) {
	tier.All(t)
	for dialect, onRealEngine := range map[string]func(*testing.T, []script) []string{"dsh": onDsh, "claude-code": onClaudeCode} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			scripts := corpus(t, dialect)
			theirs, ours := onRealEngine(t, scripts), onGateway(t, dialect, scripts)
			for i, s := range scripts {
				if want := cmp.Or(s.differs, theirs[i]); ours[i] != want {
					t.Errorf("%s gave %s, want %s", s.name, ours[i], want)
				}
				if s.differs == theirs[i] {
					t.Errorf("%s is listed as a difference, and the real engine gives %s too", s.name, theirs[i])
				}
			}
		})
	}
}

// resultOf returns JSON in one form, or a word for a script that did not return.
func resultOf(t *testing.T, returned string, completed bool) string {
	if !completed {
		return "a failure"
	}
	var value any
	if err := json.Unmarshal([]byte(returned), &value); err != nil {
		t.Fatalf("%v in the result %q", err, returned)
	}
	canonical, _ := json.Marshal(value)
	return string(canonical)
}

func onGateway(t *testing.T, provider string, scripts []script) (results []string) {
	w := newWorld(t, nil)
	gateway, err := bridge.Open(bridge.Options{Env: w.Env})
	expect.NoError(t, err)
	defer func() { expect.NoError(t, gateway.Close()) }()
	me, engine := gateway.Person(w.Workspace), workflow.Engine{Service: gateway.Service, Env: w.Env, Home: w.GatewayHome}
	for _, s := range scripts {
		var result seam.Result
		request := seam.Request{Provider: provider}
		if strings.Contains(s.source, "provider:") {
			request.Provider = "spawn" // The backend dsh cannot choose one, and says so in a notice.
		}
		run, err := engine.Start(t.Context(), me, request, workflow.Job{Script: workflow.NewSource(s.name, s.source), Args: s.args})
		if seam.CodeOf(err) != seam.CodeInvalidRequest {
			expect.NoError(t, err)
			result, err = me.Answer(t.Context(), run.Receipt)
			expect.NoError(t, err)
		}
		if err != nil || result.Diagnostic != "" {
			t.Logf("%s fails here: %v %s", s.name, err, result.Diagnostic)
		}
		results = append(results, resultOf(t, string(result.Returned), result.StopReason == seam.Completed))
	}
	return results
}
