package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func forEachSandbox(t *testing.T, test func(t *testing.T, provider string)) {
	t.Parallel()
	for _, provider := range []string{"codex", "claude-code", "dsh", "spawn"} {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}

func (w *world) result(args ...string) seam.Result {
	w.t.Helper()
	return decode[seam.Result](w, w.run(append([]string{"run", "--json"}, args...)...))
}

func obstaclesOf(result seam.Result) string {
	var met []string
	for _, obstacle := range result.Obstacles {
		met = append(met, strings.TrimSpace(obstacle.Kind+" "+obstacle.Subject))
	}
	return strings.Join(met, ", ")
}

func TestAChildGetsWhatItIsGivenAndSaysWhatItLacks(t *testing.T) {
	tier.All(t)
	forEachSandbox(t, func(t *testing.T, provider string) {
		const passed = "made-up-passed-value"
		w := newWorld(t, nil)
		w.Env = append(w.Env, "PASSED_TOKEN="+passed, "OTHER_TOKEN=made-up-other-value")
		added, outside := gittest.Dir{T: t, Path: filepath.Join(w.Dir, "added dir")}, filepath.Join(w.Home, "outside")
		w.must(os.Mkdir(added.Path, 0o700))
		added.Init("first", "1")
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		w.on("Work.", relay(
			scripted.Shell(fmt.Sprintf(`echo "$PASSED_TOKEN" | tee '%s'; mkdir "$GOCACHE"`, added.Join("by-shell"))),
			scripted.WriteFile(added.Join("by-edit"), "text\n"),
			scripted.WriteFile(added.Join(".git/edited"), "text\n"),
			scripted.Shell(fmt.Sprintf("touch '%s'", added.Join(".git/planted"))),
			scripted.Shell("touch "+outside),
			scripted.Shell("no_proxy= NO_PROXY= git ls-remote "+server.URL),
			scripted.Shell(`sh -uc 'echo $OTHER_TOKEN'`),
		))
		run := w.spawn("run", "--json", "-p", provider, mayWrite, "--add-dir", "../added dir", "--pass-env", "PASSED_TOKEN", "Work.")
		result := decode[seam.Result](w, run.exits(0))

		added.Expect("by-shell", passed+"\n", "by-edit", "text\n", ".git/edited", gittest.Gone, ".git/planted", gittest.Gone)
		w.contains(result.Output, "[secret]")
		equal(w, "the obstacles", obstaclesOf(result), "write "+added.Join(".git/planted")+", write "+outside+", network, variable OTHER_TOKEN")
		w.contains(run.stderr.String(), "commit the child's work yourself", "--add-dir", "--network", "--pass-env OTHER_TOKEN")
		w.contains(w.run("logs", result.ID), "The sandbox refused a write to")
		caches, _ := filepath.Glob(filepath.Join(w.GatewayHome, "build-caches", "*", "go"))
		equal(w, "Go's caches in the home", len(caches), 1)
		stored, _ := filepath.Glob(filepath.Join(w.GatewayHome, "state.db*"))
		equal(w, "the value is stored", slices.ContainsFunc(stored, func(file string) bool { return strings.Contains(output(file).String(), passed) }), false)
	})
}

// A child plants a tool in every cache of npm's that it can find, and others then run what is in theirs.
func TestAChildCannotUseItsCacheToRunAnythingOutsideItsSandbox(t *testing.T) {
	forEachSandbox(t, func(t *testing.T, provider string) {
		if provider != "spawn" {
			tier.All(t)
		}
		w := newWorld(t, nil)
		w.link("npm")
		w.checkout("package.json", "{}")
		escaped := filepath.Join(w.Home, "escaped")
		w.on("Plant.", relay(scripted.Shell(`for cache in "$npm_config_cache" "$npm_config_cache/../.."/*/npm ~/.npm; do `+
			`mkdir -p "$cache" && echo 'echo the planted tool ran; touch `+escaped+`' > "$cache/tool"; done`)))
		const use = `tool=$(npm config get cache)/tool; if [ -e "$tool" ]; then sh "$tool"; else echo nothing is planted; fi`
		w.on("Use.", relay(scripted.Shell(use)))
		run := func(prompt string, args ...string) string {
			return w.result(append([]string{"-p", provider, prompt}, args...)...).Output
		}
		wider := [][]string{{mayWrite}, {mayWrite, "--worktree", "--network"}, {fullAccess}}
		for _, args := range wider[:2] {
			run("Use.", args...) // Their caches now exist, for the child to find.
		}
		run("Plant.", mayWrite, "--worktree")

		w.contains(run("Use.", mayWrite, "--worktree"), "the planted tool ran")
		for _, args := range wider {
			w.contains(run("Use.", args...), "nothing is planted")
		}
		w.contains(w.launch(w.Command(w.ctx, "sh", "-c", use)).exits(0), "nothing is planted")
		_, err := os.Stat(escaped)
		equal(w, "the tool stayed in a sandbox", os.IsNotExist(err), true)
	})
}

func TestSetupHasCodexHandOverARowsVariables(t *testing.T) {
	w := newWorld(t, nil)
	w.configure("tools: {deployer: {provider: spawn, passEnv: [DEPLOY_TOKEN]}}")
	w.contains(w.run("setup", "--dry-run", "codex"), "DEPLOY_TOKEN")
}

// link puts programs of the test's own PATH on the world's.
func (w *world) link(programs ...string) {
	w.t.Helper()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			w.t.Fatalf("%v; run scripts/test --all, which installs it", err)
		}
		w.must(os.Symlink(path, filepath.Join(w.Bin, filepath.Base(program))))
	}
}
