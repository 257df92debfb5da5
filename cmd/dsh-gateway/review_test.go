package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	noFindings = `{"summary":"Sound.","findings":[]}`
	oneFinding = `{"summary":"One bug.","findings":[{"file":"src/new.py","line":1,"severity":"high","reason":"It divides by zero."}]}`
)

// byDialect tells the runtimes apart.
func byDialect(scripts map[scripted.Dialect]scripted.Script) scripted.Script {
	return func(r *scripted.Request) scripted.Reply { return scripts[r.Dialect](r) }
}

func TestReviewByBothProducts(t *testing.T) {
	tamper := scripted.Do(scripted.Shell("echo fixed > src/new.py"))
	w := newWorld(t, cues{"Mind the maths.": byDialect(map[scripted.Dialect]scripted.Script{
		scripted.Responses: scripted.Steps(tamper, scripted.Answer(oneFinding)),
		scripted.Messages:  scripted.Steps(tamper, scripted.Answer(noFindings)),
	})})
	w.must(w.WriteFile("src/new.py", "print(1/0)\n"))
	w.must(w.WriteFile("README.md", "# Renamed\n"))
	p := w.spawn("review", "-p", "codex", "-p", "claude-code", "--cwd", "src", "--fail-on", "high", "--json", "Mind the maths.")
	report := decode[review.Report](w, p.exits(exitFailed))
	if report.Status != review.HasFindings || len(report.Findings) != 1 {
		t.Fatal(p.stdout)
	}
	equal(w, "the finding", report.Findings[0], review.Finding{File: "src/new.py", Line: 1, Severity: "high", Reason: "It divides by zero.", Provider: "codex"})
	equal(w, "the second opinion", report.Reviewers[1].Summary, "Sound.")
	for _, request := range w.Model.Requests() {
		for _, want := range []string{"You review a change to code.", "+print(1/0)", "-# Scratch project"} {
			equal(w, "a request with "+want, request.Contains(want), true)
		}
	}
	equal(w, "the reviewed file", output(w.Path("src/new.py")).String(), "print(1/0)\n")
}

func TestReviewSetsTheExitStatus(t *testing.T) {
	w := newWorld(t, cues{
		"Find.": scripted.Steps(scripted.Answer(oneFinding)),
		"Pass.": scripted.Steps(scripted.Answer(noFindings)),
		"Chat.": say("Looks good to me."),
		"Skip.": scripted.Steps(scripted.Answer(`{"summary":"","findings":[],"unreviewed":["src/new.py"]}`)),
		"Deny.": scripted.Steps(scripted.Fail(http.StatusUnauthorized, "Wrong key.")),
	})
	reviewed := func(status exit, args ...string) string {
		t.Helper()
		return w.spawn(append([]string{"review", "-p", "spawn"}, args...)...).exits(status)
	}
	equal(w, "a clean checkout", reviewed(0, "--fail-on", "low"), "Nothing to review.\n")
	reviewed(exitUsage, "--base", "--output=README.md")
	reviewed(exitUsage, "--base", "")
	reviewed(exitUsage, "--fail-on", "severe")
	reviewed(exitRefused, "-p", "codxe")
	equal(w, "model requests", len(w.Model.Requests()), 0)

	w.must(w.WriteFile("src/new.py", "print(1/0)\n"))
	w.launch(w.Command(w.ctx, "sh", "-c", "git switch -c topic && git add . && git commit -m Divide")).exits(0)
	w.contains(reviewed(0, "--base", "main", "--fail-on", "critical", "Find."), "src/new.py:1: high (spawn)\n    It divides by zero.")
	w.contains(reviewed(0, "--base", "main", "--fail-on", "low", "Pass."), "No findings in 1 changed file.")

	w.configure("providers: {absent: {kind: codex, command: [no-such-codex]}}")
	for problem, args := range map[string][]string{
		string(seam.FailureSchema): {"Chat."}, string(seam.FailureAuth): {"Deny."}, "it did not review": {"Skip."},
		string(seam.CodeStartFailed): {"-p", "absent", "Pass."},
	} {
		text := reviewed(exitFailed, append(args, "--base", "main")...)
		w.contains(text, "FAILED: "+problem, "INCOMPLETE")
		equal(w, "a clean verdict after "+problem, strings.Contains(text, "No findings"), false)
	}
}
