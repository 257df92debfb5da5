// Package scratchtest gives tests a scratch world with the real runtimes.
package scratchtest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

// New returns a world that is closed when the test ends. See Runtimes for what
// happens without the runtimes.
func New(t testing.TB, script scripted.Script) *scratch.World {
	t.Helper()
	return NewWith(t, scratch.Options{Script: script})
}

// NewWith is New with more options. It sets options.Runtimes and options.Programs.
func NewWith(t testing.TB, options scratch.Options) *scratch.World {
	t.Helper()
	options.Runtimes, options.Programs = Runtimes(t), Programs(t)
	world, err := scratch.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := world.Close(); err != nil {
			t.Error(err)
		}
	})
	return world
}

// Runtimes returns the directory of the pinned runtimes: DSH_GATEWAY_RUNTIMES,
// or else .cache/runtimes in the repository. It skips the test under -short,
// and otherwise fails it if a runtime is missing.
func Runtimes(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the real runtimes")
	}
	root := runtimes.Root([]string{runtimes.RootVariable + "=" + os.Getenv(runtimes.RootVariable)}, inRepository(".cache"))
	for _, pinned := range runtimes.All {
		if !pinned.Installed(root) {
			t.Fatalf("%s %s is not installed in %s; %s", pinned.Name, pinned.Version, root, remedy)
		}
	}
	return root
}

const remedy = "run scripts/setup, which installs it, or go test -short"

func inRepository(names ...string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..", "..", filepath.Join(names...))
}
