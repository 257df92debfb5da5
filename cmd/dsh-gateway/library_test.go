package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

func TestASeparateModuleRunsAChild(t *testing.T) {
	w := newWorld(t, cues{"Read the README.": func(r *scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Do(scripted.Shell("cat README.md"))
		}
		return scripted.Say("It says: " + r.LastResult())
	}})
	w.buildAgainstTheLibrary("testdata/importer/main.go")
	w.contains(w.launch(w.Command(w.ctx, "importer")).exits(0), "completed", "# Scratch project")
	w.nothingRuns()
}

func TestTheFirstReleasesExampleProviderBuildsAndRunsUnchanged(t *testing.T) {
	w := newWorld(t, cues{"Hello.": say("Still here.")})
	source, _ := scratchtest.FirstRelease(t)
	w.buildAgainstTheLibrary(source+"/examples/minimal/main.go", source+"/examples/minimal/provider.go")
	equal(w, "the answer", w.launch(w.Command(w.ctx, "importer", "Hello.")).exits(0), "Still here.\n")
}

// buildAgainstTheLibrary makes the program "importer" from the files, in a module of their own.
func (w *world) buildAgainstTheLibrary(files ...string) {
	const library = "github.com/dsh-gateway/dsh-gateway"
	checkout, err := filepath.Abs("../..")
	w.must(err)
	// With the library's own requirements, the build needs no network.
	requirements := strings.Replace(output("../../go.mod").String(), library, "example.com/importer", 1)
	w.must(w.WriteFile("go.mod", fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, library, checkout)))
	w.must(w.WriteFile("go.sum", output("../../go.sum").String()))
	for _, file := range files {
		w.must(w.WriteFile(filepath.Base(file), output(file).String()))
	}

	// With a cold cache, compiling can outlast the world's patience.
	w.ctx = w.t.Context()
	build := exec.CommandContext(w.ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", w.Bin)
	build.Dir, build.Env = w.Workspace, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	w.launch(build).exits(0)
}
