package inprocess

import (
	"cmp"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a seam with the provider "spawn", aimed at a scratch world's model.
type rig struct {
	*scratch.World
	t       *testing.T
	service *seam.Service
	caller  *seam.Caller
}

func newRig(t *testing.T, options Options, script scripted.Script, tools ...seam.Tool) *rig {
	t.Helper()
	r := &rig{World: scratchtest.New(t, script), t: t}
	var err error
	r.service, err = seam.Open(seam.Options{
		Home: r.GatewayHome, Env: r.Env,
		Settings: func() (seam.Settings, error) {
			settings := seam.DefaultSettings()
			settings.MaxDepth = 2 // A child at its cap gets no tools.
			return settings, nil
		},
		Tools: func(*seam.Caller, seam.Reach) []seam.Tool { return tools },
	})
	r.must(err)
	t.Cleanup(func() { r.must(r.service.Close()) })
	r.must(r.service.Register(seam.Backend{Name: "spawn", Provider: New(options)}))
	r.caller = r.service.Person(r.Workspace)
	return r
}

// making makes the calls in one response, and then answers.
func making(calls ...scripted.Call) scripted.Script {
	return scripted.Steps(scripted.Do(calls...), scripted.Say("Done."))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) try(request seam.Request) (seam.Result, error) {
	request.Provider, request.Prompt = cmp.Or(request.Provider, "spawn"), cmp.Or(request.Prompt, "Work.")
	return r.caller.Run(r.t.Context(), request)
}

func (r *rig) run(request seam.Request) seam.Result {
	r.t.Helper()
	result, err := r.try(request)
	r.must(err)
	return result
}

func (r *rig) last() *scripted.Request {
	requests := r.Model.Requests()
	return requests[len(requests)-1]
}

func read(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return "(unreadable)"
	}
	return string(content)
}
