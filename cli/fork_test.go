package cli

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var forkProviders = []string{"codex", "claude-code", "dsh", "fork"}

func TestForksBetweenEveryPairOfProducts(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for _, from := range forkProviders {
		t.Run(from, func(t *testing.T) {
			release := make(chan struct{})
			w := newWorld(t, cues{
				"Wake up.":        say("Awake."),
				"Read the notes.": scripted.Steps(scripted.Do(scripted.Shell("cat NOTES.md")), scripted.Say("It names a bird.")),
				"Count the eggs.": sayAfter(release, "Three so far."),
				"Sum up.":         say("Summed."),
			})
			w.must(w.WriteFile("NOTES.md", "The word is heron.\n"))
			start := []string{"-p", from, fullAccess, "Read the notes."}
			if from == "fork" { // It needs a source of its own.
				start = append(start, "--fork", decode[seam.Result](w, w.run("run", "--json", "-p", "spawn", fullAccess, "Wake up.")).ID)
			}
			source := w.start(start...)
			w.run("send", source, "Count the eggs.")
			w.until("the turn in flight", func() bool { return strings.Contains(w.run("logs", source), "Three so far.") })

			for _, to := range forkProviders {
				task := "Take over as " + to + "."
				w.on(task, say("Taken over."))
				fork := w.start("-p", to, "--fork", source, task)
				equal(w, to+"'s answer", w.run("wait", fork), "Taken over.\n")
				first := w.asked(task)
				w.contains(string(first.Body), "Read the notes.", "The word is heron.", "It names a bird.")
				equal(w, "the turn in flight reached "+to, first.Contains("Count the eggs.") || first.Contains("Three so far."), false)
				// Only a native fork has the source's answer as the model's own.
				equal(w, "the fork into "+to+" is native", first.Said(scripted.Assistant, "It names a bird."), to == from)
				w.contains(w.run("logs", fork), map[bool]string{true: source + " natively", false: source + " by its transcript"}[to == from])
			}

			close(release)
			w.run("send", source, "--wait", "Sum up.")
			equal(w, "the source's turns", w.turns(source), "completed It names a bird.; completed Three so far.; completed Summed.")
			later := w.asked("Sum up.")
			equal(w, "the source kept its own turn", later.Said(scripted.Assistant, "Three so far."), true)
			equal(w, "a fork's turn reached the source", later.Contains("Take over"), false)
		})
	}
}

func TestHostForksAReviewToFixWhatItFound(t *testing.T) {
	const finding = "NOTES.md misspells heron."
	w := newWorld(t, nil)
	w.must(w.WriteFile("NOTES.md", "herron\n"))
	fix := scripted.Do(scripted.Shell("echo heron > NOTES.md"))
	w.on("Review the notes.", scripted.Steps(fix, scripted.Say(finding)))
	w.on("Fix what you found.", scripted.Steps(fix, scripted.Say("Fixed.")))
	d := w.connect("codex")
	defer d.kill()

	w.contains(d.call("subagent", map[string]any{"description": "Review", "prompt": "Review the notes.", "permission": "read-only"}), finding)
	equal(w, "the file after the review", output(w.Path("NOTES.md")).String(), "herron\n")
	review := w.children()[0].ID
	w.contains(d.call("subagent", map[string]any{"description": "Fix", "prompt": "Fix what you found.", "permission": "workspace-write", "fork": review}), "Fixed.")
	equal(w, "the fork has the finding as its own", w.asked("Fix what you found.").Said(scripted.Assistant, finding), true)
	equal(w, "the file after the fork", output(w.Path("NOTES.md")).String(), "heron\n")
	equal(w, "the review's turns", w.turns(review), "completed "+finding)
}
