package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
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

func TestTheGuidesProviderReachesEveryDoor(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Read the README.": relay(scripted.Shell("cat README.md")), "And again.": say("The same.")})
	w.buildAgainstTheLibrary("../examples/minimal/main.go", "../examples/minimal/provider.go")
	w.must(os.Rename(filepath.Join(w.Bin, "importer"), w.gateway()))
	w.contains(w.run("run", "-p", "minimal", "Read the README."), "# Scratch project")

	// Each of these is held by a process that the program has started.
	id := w.start("-p", "minimal", "Read the README.")
	w.contains(w.run("wait", id), "# Scratch project")
	equal(w, "the answer after a resume", w.run("send", id, "--wait", "And again."), "The same.\n")
	equal(w, "whether the resume has the history", w.lastRequest().Contains("# Scratch project"), true)
	w.configure("providers:\n  other: {kind: minimal, model: large, options: {colour: red}}\n")
	result, err := w.connect("other").CallTool(w.ctx, &mcp.CallToolParams{Name: "subagent", Arguments: map[string]any{"description": "Read", "prompt": "Read the README.", "cwd": w.Workspace}})
	w.must(err)
	w.contains(result.Content[0].(*mcp.TextContent).Text, "# Scratch project")
	equal(w, "the row's model", w.lastRequest().Model, "large")
}

// buildAgainstTheLibrary makes the program "importer" from the files, in a module of their own.
func (w *world) buildAgainstTheLibrary(files ...string) {
	const library = "github.com/dsh-gateway/dsh-gateway"
	checkout, err := filepath.Abs("..")
	w.must(err)
	// With the library's own requirements, the build needs no network.
	requirements := strings.Replace(output("../go.mod").String(), library, "example.com/importer", 1)
	w.must(w.WriteFile("go.mod", fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, library, checkout)))
	w.must(w.WriteFile("go.sum", output("../go.sum").String()))
	for _, file := range files {
		w.must(w.WriteFile(filepath.Base(file), output(file).String()))
	}

	// With a cold cache, compiling can outlast the world's patience.
	w.ctx = w.t.Context()
	build := exec.CommandContext(w.ctx, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", w.Bin)
	build.Dir, build.Env = w.Workspace, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	w.launch(build).exits(0)
}
