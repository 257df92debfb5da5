package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// sdkManual returns the first block of code under a heading of docs/guides/sdk.md, so
// that the tests run what users paste.
func (w *world) sdkManual(heading string) string {
	w.t.Helper()
	page, err := os.ReadFile("../docs/guides/sdk.md")
	w.must(err)
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	blocks := strings.Split(section, "```")
	if len(blocks) < 3 {
		w.t.Fatalf("docs/guides/sdk.md has no code under %q", heading)
	}
	_, code, _ := strings.Cut(blocks[1], "\n")
	return code
}

func TestDshDelegatesToCodex(t *testing.T) {
	t.Parallel()
	for route, failure := range map[string]string{"Over the SDK protocol": "The made-up cause.", "Over ACP": "subagent run failed"} {
		t.Run(route, func(t *testing.T) {
			if route == "Over ACP" {
				tier.All(t)
			}
			delegate := func(prompt string) scripted.Call {
				return scripted.Named("codex", map[string]any{"description": "Delegate", "prompt": prompt, "run_in_background": false})
			}
			w := newWorld(t, cues{
				"Lead the work.": relay(delegate("Do the part."), delegate("Fail at it.")),
				"Do the part.":   scripted.Steps(scripted.Do(scripted.Shell("touch made")), scripted.Say("Codex did the part.")),
				"Fail at it.":    scripted.Steps(scripted.Fail(400, "The made-up cause.")),
			})
			patch := filepath.Join(w.Dir, "gateway.yml")
			w.must(w.WriteFile(patch, w.sdkManual(route)))
			w.launch(w.Command(w.ctx, "sh", "-ec", w.sdkManual("Delegate from dsh"))).exits(0)

			dsh := filepath.Join(w.DshHome, "node_modules", ".bin", "dsh")
			answer := w.launch(w.Command(w.ctx, dsh, "--profile", "headless", "--patch", patch, "Lead the work.")).exits(0)
			w.contains(answer, "Results: Codex did the part.", "subagent run failed", failure)
			equal(w, "the delegate's dialect", w.asked("Do the part.").Dialect, scripted.Responses)
			_, err := os.Stat(w.Path("made"))
			w.must(err)
			w.nothingRuns()
		})
	}
}

func TestDshsClientRunsAPrompt(t *testing.T) {
	w := newWorld(t, cues{"Summarize README.md.": relay(scripted.Shell("cat README.md"))})
	program := filepath.Join(w.Dir, "client.mjs")
	w.must(w.WriteFile(program, w.sdkManual("Run a prompt from TypeScript")))
	w.must(os.Symlink(filepath.Join(runtimes.Dsh.Dir(w.Runtimes), "node_modules"), filepath.Join(w.Dir, "node_modules")))

	w.contains(w.launch(w.Command(w.ctx, "node", program)).exits(0), "completed Results:", "# Scratch project")
	equal(w, "dialect", w.lastRequest().Dialect, scripted.Responses)
	w.nothingRuns()
}
