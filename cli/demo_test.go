package cli

import (
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/browsertest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func TestDemoInThePage(t *testing.T) {
	tier.All(t)
	w := newWorld(t, nil)
	w.spawn("demo", "--no-open").exits(exitUsage)
	demo := w.spawn("demo", "--ui", "--no-open")
	link, _ := demo.link()
	page := tab{Page: browsertest.Open(t, w.World, link, ""), w: w}

	demo.prints("Press Ctrl-C")
	page.Click(role("link", "1 needs approval"))
	page.Sees(having(".question", "cp CHANGELOG.md"), having(".totals", "1 live"))
	page.Shows(rowLabels, "Get the release ready", "Check the release notes", "List the commits", "fix", "implement", "review 1", "review 2", "Find the name meanwhile", "Find the release's name", "Find the release's name")
	page.Sees(having(".lane", "List the commits") + " >> i")
	page.views("approval")
	page.view("ui", "light", 1440)
	page.Push("Approve")
	page.Sees(having(answers, "The changelog is in my worktree"), having(".marker", "settled"))
	page.Click(role("link", "Changes"))
	page.Sees(having(".files .added", "The release is called Heron-"))
	page.Click(role("link", "Settings"))
	page.Sees(".capabilities", ".limit")
	page.views("settings")
	page.Click(role("link", "Children"))
	page.Sees(".row")
	page.views("tree")

	// As a terminal's Ctrl-C does.
	w.must(syscall.Kill(-demo.Process.Pid, syscall.SIGINT))
	w.contains(demo.exits(0), "dsh-gateway setup")
	equal(w, "children in the user's own store", w.run("ls", "--all", "--json"), "[]\n")
}
