package cli

import (
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestApprovalsFromAnotherShell(t *testing.T) {
	w := newWorld(t, nil)
	yes, no := filepath.Join(w.Home, "yes.txt"), filepath.Join(w.Home, "no.txt")
	w.on("Write.", relay(scripted.WriteFile(yes, "yes\n"), scripted.WriteFile(no, "no\n")))
	run := w.spawn("run", "-p", "claude-code", "--approvals", "ask", "--json", "Write.")
	for _, step := range []struct{ verb, path string }{{"approve", yes}, {"deny", no}} {
		var questions []seam.Question
		w.until("a request", func() bool {
			questions = decode[[]seam.Question](w, w.run("approvals", "--json"))
			return len(questions) > 0
		})
		w.contains(w.run("approvals"), questions[0].ID, step.path)
		w.run(step.verb, questions[0].ID)
		w.spawn(step.verb, questions[0].ID).exits(3)
	}
	denials := decode[seam.Result](w, run.exits(0)).Denials
	equal(w, "the files", output(yes).String()+output(no).String(), "yes\n")
	equal(w, "denials", len(denials), 1)
}
