package main

import (
	"flag"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/web/browsertest"
)

var screenshots = flag.String("screenshots", "", "save pictures of the demo's page in this `directory`")

func TestDemoInThePage(t *testing.T) {
	w := newWorld(t, nil)
	w.spawn("demo", "--no-open").exits(exitUsage)
	demo := w.spawn("demo", "--ui", "--no-open")
	link, _ := demo.link()
	page := tab{Page: browsertest.Open(t, w.World, link, ""), w: w}
	view := func(name, scheme string, width int) {
		t.Helper()
		page.Do("", "emulateMedia", map[string]string{"colorScheme": scheme})
		page.Do("", "setViewportSize", map[string]int{"width": width, "height": 860})
		equal(w, "the overflow of "+name, page.Read("", "evaluate", "String(document.documentElement.scrollWidth - innerWidth)"), "0")
		if *screenshots != "" {
			page.Do("", "screenshot", map[string]string{"path": filepath.Join(*screenshots, name+".png")})
		}
	}

	demo.prints("Press Ctrl-C")
	page.Click(role("link", "1 needs approval"))
	page.Sees(having(".question", "cp CHANGELOG.md"), having(".totals", "1 live"))
	page.shows(rowLabels, "Get the release ready", "Check the release notes", "List the commits", "Find the release's name", "Find the release's name")
	page.Sees(having(".lane", "List the commits") + " >> i")
	view("ui", "light", 1280)
	view("narrow", "light", 400)
	page.Push("Approve")
	page.Sees(having(answers, "The changelog is in my worktree"), having(".marker", "settled"))
	view("dark", "dark", 1280)
	page.Click(role("link", "Changes"))
	page.Sees(having(".files .added", "The release is called Heron-"))
	view("changes", "dark", 1280)
	page.Click(role("link", "Settings"))
	page.Sees(".capabilities", ".limit")
	view("settings", "light", 400)

	// As a terminal's Ctrl-C does.
	w.must(syscall.Kill(-demo.Process.Pid, syscall.SIGINT))
	w.contains(demo.exits(0), "dsh-gateway setup")
	equal(w, "children in the user's own store", w.run("ls", "--all", "--json"), "[]\n")
}
