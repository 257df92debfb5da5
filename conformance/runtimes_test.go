package conformance_test

import (
	"flag"
	"regexp"
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var checks = flag.String("checks", "", "run only the checks whose names match this regular expression")

var maySkip = []string{"model-provider", "max-output-tokens", "filter-web"}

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

// conform is for the built-in backends, which may not excuse themselves from a check.
func conform(t *testing.T, backend seam.Backend) {
	t.Helper()
	for _, result := range conformWith(t, backend, conformance.Options{Programs: scratchtest.Programs(t)}) {
		if result.Status == "skip" && !slices.Contains(maySkip, result.Name) {
			t.Errorf("%s was skipped: %s", result.Name, result.Detail)
		}
	}
}

// conformWith runs the checks that -checks names, or else those of options.Run.
func conformWith(t *testing.T, backend seam.Backend, options conformance.Options) (results []conformance.Result) {
	t.Helper()
	if *checks != "" {
		options.Run = regexp.MustCompile(*checks)
	}
	options.Runtimes = scratchtest.Runtimes(t)
	options.Report = func(result conformance.Result) {
		results = append(results, result)
		t.Run(result.Name, func(t *testing.T) {
			switch result.Status {
			case "fail":
				t.Errorf("%s\n%s\n%s", result.Detail, result.Why, result.Transcript)
			case "skip":
				t.Skip(result.Detail)
			}
		})
	}
	if err := conformance.TestBackend(t.Context(), backend, options); err != nil && !t.Failed() {
		t.Error(err)
	}
	if !t.Failed() {
		checkColumn(t, backend, results)
	}
	return results
}
