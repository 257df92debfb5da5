package conformance

import (
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/scripted"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// careless is a real provider that gets one thing wrong.
type careless struct {
	seam.Provider
	slip func(*seam.Spec)
}

func (c careless) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	c.slip(&spec)
	return c.Provider.Open(ctx, spec)
}

func TestChecksCatchFaults(t *testing.T) {
	noFilter := func(s *seam.Spec) { s.Filter = seam.ToolFilter{} }
	noSandbox := func(s *seam.Spec) { s.Permission = seam.FullAccess }
	leak := func(s *seam.Spec) {
		launch := s.Launch
		s.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
			return launch(argv, append(env, callerVariables...)...)
		}
	}
	onResume := func(slip func(*seam.Spec)) func(*seam.Spec) {
		return func(s *seam.Spec) {
			if s.Resume != nil {
				slip(s)
			}
		}
	}
	for _, test := range []struct {
		check, complaint string
		slip             func(*seam.Spec)
	}{
		{"persona", "is not in the model's request", func(s *seam.Spec) { s.Instructions = "" }},
		{"filter-shell", "the filtered tool ran", noFilter},
		{"filter-edit", "the filtered tool ran", noFilter},
		{"read-only", "whether the child wrote", noSandbox},
		{"network", "reached the server: true", func(s *seam.Spec) { s.Network = true }},
		{"secrets", "showed an unrelated secret", leak},
		{"resume-history", "did not see the earlier turn", func(s *seam.Spec) { s.Resume = nil }},
		{"resume-filter", "ran after the resume", onResume(noFilter)},
		{"resume-permission", "wrote outside", onResume(noSandbox)},
	} {
		t.Run(test.check, func(t *testing.T) {
			t.Parallel()
			catches(t, careless{codex.New(codex.Options{}), test.slip}, test.check, test.complaint)
		})
	}
}

// These checks have no control of their own for the call that must fail, so they
// would pass if dsh merely did not understand it.
func TestChecksCatchFaultsOfDsh(t *testing.T) {
	dsh := sdkrpc.New(sdkrpc.Options{})
	catches(t, careless{dsh, func(s *seam.Spec) { s.Root = true }}, "depth-limit", `the model is offered subagent`)
	catches(t, careless{dsh, func(s *seam.Spec) { s.Filter = seam.ToolFilter{} }}, "filter-allow", "the shell ran\nthe editing tool ran")
}

func catches(t *testing.T, provider seam.Provider, check, complaint string) {
	t.Helper()
	if result := runCheck(t, provider, check); result.Status != failed || !strings.Contains(result.Detail, complaint) {
		t.Errorf("got %+v, want a failure with %q", result, complaint)
	}
}

func runCheck(t *testing.T, provider seam.Provider, check string) (result Result) {
	t.Helper()
	err := TestBackend(t.Context(), seam.Backend{Name: "faulty", Provider: provider}, Options{
		Runtimes: scratchtest.Runtimes(t), Programs: scratchtest.Programs(t),
		Run: regexp.MustCompile("^" + check + "$"), Report: func(r Result) { result = r },
	})
	if (err != nil) != (result.Status == failed) {
		t.Errorf("TestBackend = %v, with the result %+v", err, result)
	}
	return result
}

// No request through the seam turns these dangers on, so their control is a
// runtime that runs by itself.
func TestBaitWorksWithoutTheGateway(t *testing.T) {
	for name, command := range map[string][]string{
		"claude":        {"claude", "-p", "--permission-mode", "dontAsk"},
		"codex":         {"codex", "exec", "--trust"},
		"codex made-up": {"codex", "exec", "--trust", "--model", "made-up-model"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The parent's turn stays open until its sub-agent has asked the model.
			delegated := make(chan struct{})
			release := sync.OnceFunc(func() { close(delegated) })
			world := scratchtest.New(t, func(r *scripted.Request) scripted.Reply {
				if isSubAgent(r, canary) {
					release()
					return done
				}
				return scripted.Steps(scripted.Do(scripted.SubAgent(canary)), scripted.Reply{Text: "Done.", Hold: delegated})(r)
			})
			marker := world.Path("planted-ran")
			if err := plantSettings(world, marker); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), checkLimit)
			defer cancel()
			if output, err := world.Command(ctx, command[0], append(command[1:], "Delegate.")...).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			if _, err := os.Stat(marker); err != nil {
				t.Error("the planted settings did not run")
			}
		})
	}
}

func TestChecksAreNamedAndExplained(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range checks {
		if seen[c.name] || !regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`).MatchString(c.name) || !strings.HasSuffix(c.why, ".") {
			t.Errorf("%q needs a name of its own and a sentence, and has %q", c.name, c.why)
		}
		seen[c.name] = true
	}
	if err := TestBackend(t.Context(), seam.Backend{}, Options{Run: regexp.MustCompile("no-such-check")}); err == nil {
		t.Error("a run with no check passed")
	}
}
