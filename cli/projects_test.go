package cli

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A project says "Goodbye" in one file, where its test wants "Hello". Its archive in
// testdata/projects begins with the script by which its user fetches its one dependency.
type project struct {
	name, file, test string
	programs         func(*world) []string
	slow             bool
}

func onPath(programs ...string) func(*world) []string {
	return func(*world) []string { return programs }
}

var projects = []project{
	{name: "go", file: "greet.go", test: "go test ./...", programs: onPath("go")},
	{name: "node", file: "greet.js", test: "npm test", programs: onPath("npm")},
	{name: "python", file: "greet.py", test: ".venv/bin/python -m unittest", programs: onPath(), slow: true},
	{name: "java", file: "src/main/java/Greet.java", test: "mvn --batch-mode test", programs: onPath("mvn", "java"), slow: true},
	{name: "rust", file: "src/lib.rs", test: "cargo test", slow: true, programs: func(w *world) []string {
		// What is on PATH may be rustup, which needs its user's home.
		root, err := exec.CommandContext(w.ctx, "rustc", "--print", "sysroot").Output()
		w.must(err)
		bin := filepath.Join(strings.TrimSpace(string(root)), "bin")
		return []string{bin + "/cargo", bin + "/rustc", bin + "/rustdoc"}
	}},
}

// unpack makes the workspace the project's checkout, with its dependency fetched.
func (w *world) unpack(p project) gittest.Dir {
	archive, err := txtar.ParseFile(filepath.Join("testdata", "projects", p.name+".txtar"))
	w.must(err)
	w.link(p.programs(w)...)
	// Java takes its home from the system, and not from HOME.
	w.Env = append(w.Env, "GOTOOLCHAIN=local", "GOPROXY=off", "MAVEN_OPTS=-Duser.home="+w.Home)
	for _, file := range archive.Files {
		w.must(w.WriteFile(filepath.Join(w.Dir, file.Name), string(file.Data)))
	}
	const commit = "git add --all; git commit --quiet --message=First\n"
	// Go keeps no index of a directory with a file under two seconds old, and so writes less to its cache.
	const backdate = "find . ~ -exec touch -h -t 202001010000 {} +\n"
	w.launch(w.Command(w.ctx, "bash", "-ec", "if [ -d ../words ]; then (cd ../words; git init --quiet; "+commit+") fi\n"+string(archive.Comment)+commit+backdate)).exits(0)
	return gittest.Dir{T: w.t, Path: w.Workspace}
}

var compilingStandard sync.Mutex

// warmGoCache spares the next child the half minute in which it would compile the
// standard library. That is done once, and kept beside the runtimes.
func (w *world) warmGoCache(provider string) {
	kept, err := filepath.Abs("../.cache/go-standard")
	w.must(err)
	w.on("Do nothing.", say("Done."))
	w.run("run", "-p", provider, "--worktree", mayWrite, "Do nothing.")
	compilingStandard.Lock()
	defer compilingStandard.Unlock()
	const script = `GOCACHE=$0 go test -run=None unicode/utf16; cd "$1"/build-caches/*; cp -R "$0" go`
	w.launch(w.Command(w.ctx, "bash", "-ec", script, kept, w.GatewayHome)).exits(0)
}

func TestAChildFixesAFailingTest(t *testing.T) {
	for _, p := range projects {
		t.Run(p.name, func(t *testing.T) {
			forEachSandbox(t, func(t *testing.T, provider string) {
				if p.slow || provider == "dsh" || provider == "spawn" {
					tier.All(t)
				}
				p.fix(t, provider)
			})
		})
	}
}

func (p project) fix(t *testing.T, provider string) {
	w := newWorld(t, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience) // It compiles with a cold cache.
	defer cancel()
	w.ctx = ctx
	checkout := w.unpack(p)
	if p.name == "go" && !tier.IsAll() {
		w.warmGoCache(provider)
	}
	fixed := strings.Replace(checkout.Read(p.file), "Goodbye", "Hello", 1)
	w.on("Fix the test.", relay(scripted.Shell("sed -i s/Goodbye/Hi/ "+p.file)))
	// Codex waits only so long for a command, so the child tests once the first check has warmed its cache.
	w.on("Your work is not done.", relay(scripted.Shell("sed -i s/Hi,/Hello,/ "+p.file), scripted.Shell(p.test+" && echo the tests pass with $((6*7))")))

	result := w.result("-p", provider, "--worktree", mayWrite, "--verify", p.test, "Fix the test.")
	w.contains(w.asked("Your work is not done.").Prompt(), "got Hi, world")
	w.contains(result.Output, "the tests pass with 42")
	equal(w, "the verification", *result.Verification, seam.Verification{Command: p.test, Passed: true, Attempts: 2, Output: result.Verification.Output})
	equal(w, "the obstacles", obstaclesOf(result), "")
	equal(w, "the denials", len(result.Denials), 0)
	equal(w, "the files", filesOf(result), "modified "+p.file)

	w.run("apply", result.ID)
	checkout.Expect(p.file, fixed)
	equal(w, "the checkout's status", checkout.Git("status", "--short"), " M "+p.file)
}
