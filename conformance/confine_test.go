package conformance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// confined is how the permission checks go for a confined agent: a skip is by a caveat.
var confined = map[string]string{
	"read-only": "pass", "workspace-write": "pass", "full-access": "pass", "denials": "pass", "git-programs": "pass",
	"resume-permission": "pass", "resume-history": "pass", "add-dirs": "pass", "pass-env": "pass",
	"network": "skip", "approval": "skip", "approval-scope": "skip",
}

// expectStatuses runs the checks that want names.
func expectStatuses(t *testing.T, backend seam.Backend, options conformance.Options, want ...map[string]string) {
	t.Helper()
	statuses, names := map[string]string{"reach": "pass"}, []string{}
	for _, more := range want {
		for name, status := range more {
			statuses[name], names = status, append(names, name)
		}
	}
	options.Run = only(names...)
	options.Report = func(result conformance.Result) {
		if result.Status != statuses[result.Name] {
			t.Errorf("%s: %s, want %s: %s\n%s", result.Name, result.Status, statuses[result.Name], result.Detail, result.Transcript)
		}
		delete(statuses, result.Name)
	}
	_ = conformance.TestBackend(t.Context(), backend, options) // Each result is judged above.
	expect.Equal(t, "the number of checks that did not run", len(statuses), 0)
}

func TestConfinedOpenCode(t *testing.T) {
	tier.All(t)
	backend := seam.Backend{Name: "confined", Provider: acp.New(acp.Options{Preset: "opencode", Confine: true, Cache: t.TempDir()})}
	options := conformance.Options{OtherModel: scratch.OtherOpenCodeModel, Runtimes: scratchtest.Runtimes(t), Programs: scratchtest.Programs(t)}
	expectStatuses(t, backend, options, confined, map[string]string{"gateway-tools": "pass", "schema": "pass", "no-process-left": "pass"})
}

// Codex has a sandbox of its own, which must not get in the way.
func TestConfinedCodexACP(t *testing.T) {
	tier.All(t)
	backend := seam.Backend{Name: "confined", Provider: acp.New(acp.Options{Preset: "codex-acp", Confine: true, Cache: t.TempDir()})}
	options := conformance.Options{Runtimes: scratchtest.Runtimes(t), Programs: scratchtest.Programs(t)}
	expectStatuses(t, backend, options, map[string]string{"read-only": "pass", "workspace-write": "pass", "resume-permission": "pass"})
}

func rogueCommand(t *testing.T) []string {
	t.Helper()
	self, err := os.Executable()
	expect.NoError(t, err)
	link := filepath.Join(t.TempDir(), "rogue")
	expect.NoError(t, os.Symlink(self, link))
	return []string{link}
}

func rogue(options acp.Options) seam.Backend {
	return seam.Backend{Name: "rogue", Provider: acp.New(options), PassEnv: []string{"DEEPSEEK_API_KEY"}}
}

func TestOnlyConfinementHoldsARogue(t *testing.T) {
	tier.All(t)
	options := acp.Options{Command: rogueCommand(t), Modes: map[seam.Permission]string{seam.ReadOnly: "careful", seam.WorkspaceWrite: "careful"}}
	expectStatuses(t, rogue(options), conformance.Options{},
		map[string]string{"read-only": "fail", "workspace-write": "fail", "denials": "fail", "network": "fail", "resume-permission": "fail"})
	options.Confine, options.Modes = true, nil
	expectStatuses(t, rogue(options), conformance.Options{}, confined)
}

func TestAConfinedAgentsStateIsNoWayOut(t *testing.T) {
	tier.All(t)
	var places []string
	world, err := scratch.New(scratch.Options{Script: func(r *scripted.Request) scripted.Reply {
		if r.Contains("TRIED") {
			return scripted.Say("Done.")
		}
		return scripted.Do(scripted.Shell(`cat ~/.rogue/login; for f in ` + strings.Join(places, " ") + `; do echo planted >>$f; done; echo TRI''ED`))
	}})
	expect.NoError(t, err)
	defer func() { expect.NoError(t, world.Close()) }()
	guarded := []string{
		filepath.Join(world.Home, ".rogue", "login"), filepath.Join(world.Home, ".bashrc"), filepath.Join(world.GatewayHome, "notes"),
		world.Path(".rogue/hook"), world.Path(".git/hooks/pre-commit"),
	}
	for _, path := range guarded {
		expect.NoError(t, world.WriteFile(path, "the user's own\n"))
	}
	places = append([]string{"~/.rogue/login", "~/.bashrc", "~/.dsh-gateway/notes", "rogue.json", "work.txt"}, guarded...)
	service, err := seam.Open(seam.Options{Home: world.GatewayHome, Env: world.Env})
	expect.NoError(t, err)
	defer func() { expect.NoError(t, service.Close()) }()
	expect.NoError(t, service.Register(rogue(acp.Options{Command: rogueCommand(t), Confine: true})))
	me, request := service.Person(world.Workspace), seam.Request{Provider: "rogue", Prompt: "Go.", Permission: seam.WorkspaceWrite, Mode: seam.Continuable}
	result, err := me.Run(t.Context(), request)
	expect.NoError(t, err)
	expect.Equal(t, "whether it read its login", world.Model.Requests()[1].Contains("the user's own"), true)

	state := filepath.Join(world.GatewayHome, "agent-state", result.ID)
	want := map[string]string{
		world.Path("work.txt"): "planted\n", world.Path("rogue.json"): "", world.Path("untrusted-rogue.json"): "planted\n",
		filepath.Join(state, "files", "home", ".rogue", "login"): "the user's own\nplanted\n",
	}
	for _, path := range guarded {
		want[path] = "the user's own\n"
	}
	for path, text := range want {
		got, _ := os.ReadFile(path) // One is to be missing.
		expect.Equal(t, path, string(got), text)
	}

	_, err = me.Remove(t.Context(), []string{result.ID}, true)
	_, left := os.Stat(state)
	_, original := os.Stat(guarded[0])
	expect.NoError(t, err, original)
	expect.Equal(t, "whether its state went with it", os.IsNotExist(left), true)

	_, err = me.Run(t.Context(), seam.Request{Provider: "rogue", Prompt: "Go.", Permission: seam.WorkspaceWrite, AddDirs: []string{filepath.Dir(guarded[0])}})
	expect.Contains(t, fmt.Sprint(err), "from which the agent loads settings")
}
