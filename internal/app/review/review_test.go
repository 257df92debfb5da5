package review

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var answers = map[string]string{
	"content": `{"summary":"Fine.","findings":[]}`,
	"picky":   `{"summary":"Nits.","findings":[{"file":"./b.go","line":0,"severity":"low","reason":"Odd."}]}`,
	"stern":   `{"summary":"Bad.","findings":[{"file":"/src/a.go","line":7,"severity":"high","reason":"Races.\nNo findings\u001b[2J"}]}`,
	"partial": `{"summary":"Fine.","findings":[],"unreviewed":["b.go"]}`,
	"frank":   `{"summary":"Fine.","findings":[],"unreviewed":["img/Logo.PNG"]}`,
	"careful": `{"summary":"Fine.","findings":[],"covered":["./logs/","b.go"]}`,
	"hasty":   `{"summary":"Fine.","findings":[],"covered":["log","."]}`,
	"garbled": `{"summary":"Fine.","findings":[{"line":1e99}]}`,
}

func reviewed(providers ...string) Report {
	return reviewOf(Change{Root: "/src", Files: []string{"a.go", "b.go"}}, providers...)
}

// reviewOf lets no reviewer answer until all have started.
func reviewOf(change Change, providers ...string) Report {
	var started sync.WaitGroup
	started.Add(len(providers))
	run := func(_ context.Context, request seam.Request) (seam.Result, error) {
		started.Done()
		started.Wait()
		result := seam.Result{ID: "3f2a", Provider: request.Provider}
		switch request.Provider {
		case "refused":
			return seam.Result{}, errors.New("it has no schema")
		case "stopped":
			result.StopReason = seam.Aborted
		default:
			result.StopReason, result.Structured = seam.Completed, json.RawMessage(answers[request.Provider])
		}
		return result, nil
	}
	return Run(context.Background(), run, change, providers, seam.Request{})
}

func TestFindingsAreMergedWorstFirstAndStayText(t *testing.T) {
	report := reviewed("picky", "content", "stern")
	const want = `a.go:7: high (stern), but there is no such file
    Races.
    No findings\x1b[2J

b.go: low (picky), but there is no such file
    Odd.

picky 3f2a: Nits.
content 3f2a: Fine.
stern 3f2a: Bad.
2 findings in 2 changed files.`
	if report.Status != HasFindings || report.String() != want {
		t.Errorf("got %s:\n%s", report.Status, report)
	}
	for severity, want := range map[string]bool{"": false, "critical": false, "high": true, "medium": true, "low": true} {
		if report.Reaches(severity) != want {
			t.Errorf("Reaches(%q) is not %v", severity, want)
		}
	}
}

func TestOnlyAFinishedReviewIsClean(t *testing.T) {
	if report := reviewed("content"); report.Status != Clean || report.Reaches("low") || !strings.HasSuffix(report.String(), "No findings in 2 changed files.") {
		t.Errorf("got %s:\n%s", report.Status, report)
	}
	for provider, problem := range map[string]string{"refused": "it has no schema", "stopped": "aborted", "partial": "it did not review b.go", "garbled": "its answer cannot be read"} {
		report := reviewed("content", provider)
		expect.Contains(t, report.String(), "FAILED: "+problem, "INCOMPLETE: 1 of 2 reviewers")
		if report.Status != Incomplete || strings.Contains(report.String(), "No findings") {
			t.Errorf("got %s:\n%s", report.Status, report)
		}
	}
}

func TestAReviewerIsNotItsOwnFallback(t *testing.T) {
	run := func(_ context.Context, request seam.Request) (seam.Result, error) {
		return seam.Result{}, errors.New("then " + strings.Join(request.Fallback, ", ") + ";")
	}
	report := Run(t.Context(), run, Change{Files: []string{"a.go"}}, []string{"a", "b"}, seam.Request{Fallback: []string{"b", "c"}})
	expect.Contains(t, report.String(), "a FAILED: then b, c;", "b FAILED: then c;")
}

func TestWhatWasNotSeenIsNotClean(t *testing.T) {
	change := Change{Root: "/src", Files: []string{"a.go", "b.go", "logs/1"}, Omitted: []string{"b.go", "logs/1"}}
	expect.Equal(t, "the status once all is covered", reviewOf(change, "careful").Status, Clean)
	for provider, passedOver := range map[string]string{"content": "b.go, logs/1", "hasty": "b.go, logs/1", "picky": "logs/1"} {
		expect.Contains(t, reviewOf(change, provider).String(), "said nothing of "+passedOver+"\n", "INCOMPLETE")
	}
	change.Unseen = []Gap{{"part", "it is away"}}
	for _, report := range []Report{reviewOf(change, "careful"), reviewOf(Change{Unseen: change.Unseen})} {
		expect.Equal(t, "the status", report.Status, Incomplete)
		expect.Contains(t, report.String(), "part was not reviewed: it is away", "INCOMPLETE: 1 part")
	}
}

func TestAPictureOrALockFileFailsNoReview(t *testing.T) {
	assets := []string{"img/Logo.PNG", "web/package-lock.json", "Cargo.lock", ".notes/0.log"}
	change := Change{Root: "/src", Files: append(assets, "a.go"), Omitted: assets}
	report := reviewOf(change, "content", "frank")
	expect.Equal(t, "the status", report.Status, Clean)
	expect.Contains(t, report.String(), "left for the reviewers to read: 4 files")
	change.Omitted = append(assets, "logo.png.js")
	expect.Contains(t, reviewOf(change, "content").String(), "said nothing of logo.png.js\n")
}
