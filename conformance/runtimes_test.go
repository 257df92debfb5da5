package conformance_test

import (
	"flag"
	"regexp"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var checks = flag.String("checks", "", "run only the checks whose names match this regular expression")

// Codex gives a model that it knows other tools than one that it does not.
func TestCodexDefaultModel(t *testing.T) {
	conform(t, seam.Backend{Name: "codex", Provider: codex.New(codex.Options{})})
}

func TestCodexUnknownModel(t *testing.T) {
	conform(t, seam.Backend{Name: "codex", Provider: codex.New(codex.Options{}), Model: "made-up-model"})
}

func TestClaudeCode(t *testing.T) {
	conform(t, seam.Backend{Name: "claude-code", Provider: claudecode.New(claudecode.Options{})})
}

func TestDsh(t *testing.T) {
	conform(t, seam.Backend{Name: "dsh", Provider: sdkrpc.New(sdkrpc.Options{})})
}

func conform(t *testing.T, backend seam.Backend) {
	t.Helper()
	conformWith(t, backend, conformance.Options{Programs: scratchtest.Programs(t)})
}

// conformWith runs the checks that -checks names, or else those of options.Run.
func conformWith(t *testing.T, backend seam.Backend, options conformance.Options) {
	t.Helper()
	if *checks != "" {
		options.Run = regexp.MustCompile(*checks)
	}
	options.Runtimes = scratchtest.Runtimes(t)
	options.Report = func(result conformance.Result) {
		t.Run(result.Name, func(t *testing.T) {
			switch result.Status {
			case "fail":
				t.Errorf("%s\n%s", result.Detail, result.Why)
			case "skip":
				t.Skip(result.Detail)
			}
		})
	}
	if err := conformance.TestBackend(t.Context(), backend, options); err != nil && !t.Failed() {
		t.Error(err)
	}
}
