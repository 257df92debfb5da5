package cli

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// TestScripts holds the cases that need no runtime. PATH has only the gateway.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			self, err := exec.LookPath("dsh-gateway")
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "PATH="+filepath.Dir(self), noExitSleep)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exitsCommand},
	})
}

// exitsCommand is "exits STATUS ARGUMENT...", which runs the gateway.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec("dsh-gateway", args[1:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		status = failure.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the status is %d, want %s", status, args[0])
	}
}

func TestInstallKeepsWhatIsInstalled(t *testing.T) {
	w := newWorld(t, nil)
	for _, installed := range decode[[2]struct{ Name, Path string }](w, w.run("install", "--json", "codex", "claude-code")) {
		equal(w, installed.Name+" is among the runtimes", strings.HasPrefix(installed.Path, w.Runtimes), true)
	}
	// The ACP agents would be started, to ask what they can do.
	w.must(w.WriteFile(filepath.Join(w.GatewayHome, "config.yaml"),
		"providers: {opencode: &off {disabled: true}, gemini: *off, codex-acp: *off, claude-agent-acp: *off}"))
	var ready []string
	for _, provider := range decode[[]seam.ProviderStatus](w, w.run("providers", "--json")) {
		if provider.Ready {
			ready = append(ready, provider.Name)
		}
	}
	equal(w, "ready providers", strings.Join(ready, " "), "claude-code codex dsh fork spawn")
}
