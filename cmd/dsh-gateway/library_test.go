package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

func TestASeparateModuleRunsAChild(t *testing.T) {
	w := newWorld(t, cues{"Read the README.": func(r *scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Do(scripted.Shell("cat README.md"))
		}
		return scripted.Say("It says: " + r.LastResult())
	}})
	const library = "github.com/dsh-gateway/dsh-gateway"
	checkout, err := filepath.Abs("../..")
	w.must(err)
	// With the library's own requirements, the build needs no network.
	requirements := strings.Replace(output("../../go.mod").String(), library, "example.com/importer", 1)
	w.must(w.WriteFile("go.mod", fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, library, checkout)))
	w.must(w.WriteFile("go.sum", output("../../go.sum").String()))
	w.must(w.WriteFile("main.go", output("testdata/importer/main.go").String()))

	// With a cold cache, compiling can outlast the world's patience.
	w.ctx = t.Context()
	build := exec.CommandContext(w.ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", w.Bin)
	build.Dir, build.Env = w.Workspace, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	w.launch(build).exits(0)

	w.contains(w.launch(w.Command(w.ctx, "importer")).exits(0), "completed", "# Scratch project")
	w.nothingRuns()
}
