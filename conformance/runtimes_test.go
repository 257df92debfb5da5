package conformance_test

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var checks = flag.String("checks", "", "run only the checks whose names match this regular expression")

var maySkip = []string{"model-provider", "max-output-tokens", "filter-web", "auto-review", "retry-time"}

// only selects checks for a backend that is not worth starting for all of them.
// The flag "-checks ." runs the whole. With reach first, an agent is probed only once.
func only(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("^(reach|" + strings.Join(patterns, "|") + ")$")
}

func TestCodexDefaultModel(t *testing.T) {
	conform(t, seam.Backend{Name: "codex", Provider: codex.New(codex.Options{})}, nil)
}

// Codex gives a model that it does not know other tools, so these checks are of tools.
func TestCodexUnknownModel(t *testing.T) {
	tier.All(t)
	conform(t, seam.Backend{Name: "codex", Provider: codex.New(codex.Options{}), Model: "made-up-model"}, only(
		"stream-(tools|diff)", "gateway-tools", "cancel-command", "secrets", "secrets-login", "depth-limit", "filter-.*",
		"read-only", "workspace-write", "full-access", "network", "denials", "approval", "git-programs",
		"resume-(filter|permission)", "fork-limits", "interrupt"))
}

// sample is for the runtimes that are slow to start. It is nil, for every check, under --all.
func sample() *regexp.Regexp {
	if tier.IsAll() {
		return nil
	}
	return only(essentials, "stream-.*", "failure-(auth|crash)", "cancel-command", "no-process-left", "secrets.*", "schema", "depth-limit", "filter-shell",
		"read-only", "workspace-write", "network", "approval", "resume-permission", "steer", "interrupt", "fork-history")
}

func TestClaudeCode(t *testing.T) {
	conform(t, seam.Backend{Name: "claude-code", Provider: claudecode.New(claudecode.Options{})}, sample())
}

func TestDsh(t *testing.T) {
	conform(t, seam.Backend{Name: "dsh", Provider: sdkrpc.New(sdkrpc.Options{})}, sample())
}

// conform is for the built-in backends, which may not excuse themselves from a check.
func conform(t *testing.T, backend seam.Backend, run *regexp.Regexp) {
	t.Helper()
	for _, result := range conformWith(t, backend, conformance.Options{Run: run}) {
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
	options.Runtimes, options.Programs = scratchtest.Runtimes(t), scratchtest.Programs(t)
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
