package scratchtest

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
)

// Peers returns the directory whose node_modules holds the ACP peers, the official
// SDK among them. A script that imports them must be copied below it, or beside
// a link to that node_modules.
func Peers(t testing.TB) string {
	t.Helper()
	return peers(t, "acp")
}

// ACPSchema returns the path of the official JSON Schema of ACP v1.
func ACPSchema(t testing.TB) string {
	t.Helper()
	return filepath.Join(Peers(t), "node_modules", "@agentclientprotocol", "sdk", "schema", "v1", "schema.json")
}

// Programs returns the paths of the peers' programs, and of a Node.js that is
// new enough for them and for dsh, by name.
func Programs(t testing.TB) map[string]string {
	t.Helper()
	build := "opencode-" + runtime.GOOS + "-" + cmp.Or(map[string]string{"amd64": "x64"}[runtime.GOARCH], runtime.GOARCH)
	programs := map[string]string{"opencode": filepath.Join(peers(t, "opencode"), "node_modules", build, "bin", "opencode")}
	bin := filepath.Join(Peers(t), "node_modules", ".bin")
	for _, name := range []string{"acpx", "gemini", "codex-acp", "claude-agent-acp"} {
		programs[name] = filepath.Join(bin, name)
	}
	var err error
	if programs["node"], err = findNode(); err != nil {
		t.Fatalf("%v; or %s", err, remedy)
	}
	return programs
}

// findNode falls back to the Node.js that scripts/setup installs.
var findNode = sync.OnceValues(func() (string, error) {
	named := func(node string) (string, error) {
		return runtimes.Dsh.Node(context.Background(), []string{"PATH=" + os.Getenv("PATH"), runtimes.NodeVariable + "=" + node})
	}
	path, err := named(os.Getenv(runtimes.NodeVariable))
	if err != nil {
		if cached, cacheErr := named(inRepository(".cache", "node", "bin", "node")); cacheErr == nil {
			return cached, nil
		}
	}
	return path, err
})

// peers returns where a set from scripts/peers is installed. Like Runtimes, it
// skips or fails the test.
func peers(t testing.TB, set string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the real peers")
	}
	dir := inRepository(".cache", "peers", set)
	pinned, _ := os.ReadFile(inRepository("scripts", "peers", set, "package-lock.json"))
	if installed, err := os.ReadFile(filepath.Join(dir, "installed.json")); err != nil || !bytes.Equal(installed, pinned) {
		t.Fatalf("%s is missing or out of date; %s", dir, remedy)
	}
	return dir
}

// FirstRelease returns the directory that holds the source of the first release, and
// the program built from it. Like Runtimes, it skips or fails the test.
func FirstRelease(t testing.TB) (source, program string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the first release")
	}
	source = inRepository(".cache", "releases", "3c695d7")
	program = filepath.Join(source, "dsh-gateway")
	if _, err := os.Stat(program); err != nil {
		t.Fatalf("%v; %s", err, remedy)
	}
	return source, program
}

// Temporal returns the path of Temporal's command line. Like Runtimes, it skips or fails the test.
func Temporal(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a Temporal server")
	}
	program := inRepository(".cache", "temporal", "bin", "temporal")
	if _, err := os.Stat(program); err != nil {
		t.Fatalf("%v; %s", err, remedy)
	}
	return program
}
