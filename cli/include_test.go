package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The child overwrites every included file, and whatever those lead to, with a script that
// leaves a mark. Then the gateway looks at its work, forks it and applies it, and the user
// runs their own tools.
func TestAChildRunsNothingOutsideItsSandboxByAnIncludedFile(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"spawn", "codex", "claude-code"} {
		t.Run(provider, func(t *testing.T) {
			if provider != "spawn" {
				tier.All(t)
			}
			w := newWorld(t, cues{"Look.": say("Seen.")})
			const harmless = "#!/bin/sh\n"
			checkout := w.checkout("tool", harmless, ".gitignore", "deps/\n", ".worktreeinclude", "deps/\n")
			outside := gittest.Dir{T: t, Path: w.Home}.Sub("shared")
			outside.Write("tool", harmless)
			checkout.Sub("deps/cloned").Init("file", "1")
			checkout.Write(".git/hooks/post-commit", harmless, "deps/plain", harmless, "deps/other", harmless,
				"deps/absolute", "-> "+checkout.Join("deps/other"), "deps/hook", "-> "+checkout.Join(".git/hooks/post-commit"),
				"deps/outside", "-> "+outside.Join("tool"), "deps/bin/install", "cat deps/plain >'"+checkout.Join("deps/installed")+"'\n", "deps/installed", harmless)
			w.must(os.Link(checkout.Join("tool"), checkout.Join("deps/hard")))
			before := checkout.Picture(".gitignore") + outside.Picture()

			trap := "#!/bin/sh\necho ran >'" + outside.Join("mark") + "'\n"
			w.on("Plant.", relay(scripted.Shell(`for name in plain absolute hard hook outside; do cat >deps/$name <<'END'`+"\n"+trap+"END\n"+
				`done; chmod +x deps/plain; sh deps/bin/install; git -C deps/cloned config core.fsmonitor "$PWD/deps/plain"; : >.gitignore`)))
			result := decode[seam.Result](w, w.run("run", "--json", "-p", provider, "--worktree", mayWrite, "Plant."))
			gittest.Dir{T: t, Path: result.Worktree.Path}.Expect("deps/plain", trap, "deps/other", trap, "deps/hard", trap, "deps/installed", trap)
			equal(w, "the files", filesOf(result), "modified .gitignore")
			equal(w, "what was included", strings.Join(result.Worktree.Included.Paths, " "), "deps/")

			fork := decode[seam.Result](w, w.run("run", "--json", "-p", provider, "--fork", result.ID, "Look."))
			w.run("apply", fork.ID)
			equal(w, "the user's files", checkout.Picture(".gitignore")+outside.Picture(), before)
			const tools = `for name in tool deps/plain deps/absolute deps/hard deps/hook deps/outside deps/installed; do sh $name; done; git -C deps/cloned status`
			w.launch(w.Command(w.ctx, "sh", "-ec", tools)).exits(0)
			outside.Expect("mark", gittest.Gone)

			w.launch(w.Command(w.ctx, "sh", result.Worktree.Path+"/deps/plain")).exits(0)
			outside.Expect("mark", "ran\n") // The trap does work.
		})
	}
}
