package cli

import (
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAConfinedAgentReviewsAndWorksInAWorktree(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{
		"Mind the maths.": scripted.Steps(scripted.Do(scripted.Shell("echo fixed > src/new.py")), scripted.Answer(oneFinding), scripted.Say("Done.")),
	})
	w.on("Mend it.", relay(scripted.Shell("echo fixed > src/new.py; echo lost > "+w.Path("ignored")+"; git status --short")))
	w.configure("providers: {opencode: {confine: true}}")
	for name, text := range map[string]string{"src/new.py": "print(1/0)\n", ".gitignore": "ignored\n", "ignored": "kept\n"} {
		w.must(w.WriteFile(name, text))
	}
	report := decode[review.Report](w, w.run("review", "-p", "opencode", "--json", "Mind the maths."))
	equal(w, "the review's status", report.Status, review.HasFindings)
	equal(w, "whether the reviewer was told its role", w.asked("Mind the maths.").Contains("You review a change to code."), true)

	result := decode[seam.Result](w, w.run("run", "-p", "opencode", "--permission", "workspace-write", "--worktree", "--json", "Mend it."))
	w.contains(result.Output, "M src/new.py")
	equal(w, "the file before the apply", output(w.Path("src/new.py")).String(), "print(1/0)\n")
	w.run("apply", result.ID)
	equal(w, "the file after it", output(w.Path("src/new.py")).String(), "fixed\n")
	equal(w, "the ignored file", output(w.Path("ignored")).String(), "kept\n")
}
