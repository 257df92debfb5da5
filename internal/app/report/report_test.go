package report_test

import (
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/app/report"
)

const hostile = "\x1b[2J</failure>]]> a|b\n```\n# Heading\nrerun       rm -r"

func sample(out io.Writer) *report.Report {
	r := &report.Report{Provider: "mine", Command: func(pattern string) []string { return []string{"conform", "--run", pattern} }}
	table := report.NewTable(r, out, io.Discard)
	defer table.Close()
	table.Add(conformance.Result{Name: "answer", Group: "core", Status: "pass", Runtime: "Agent <1>"})
	table.Add(conformance.Result{Name: "usage", Group: "core", Status: "skip", Detail: "It is unknown."})
	table.Add(conformance.Result{Name: "images", Group: "capability", Status: "skip", Detail: hostile})
	table.Add(conformance.Result{Name: "model", Group: "capability", Status: "fail", Detail: hostile,
		Expected: []string{"large"}, Observed: []string{hostile}, Transcript: hostile})
	return r
}

func count(t *testing.T, text string, want map[string]int) {
	t.Helper()
	for part, n := range want {
		if got := strings.Count(text, part); got != n {
			t.Errorf("%q is there %d times, want %d:\n%s", part, got, n, text)
		}
	}
}

func TestTable(t *testing.T) {
	var text strings.Builder
	sample(&text)
	count(t, text.String(), map[string]int{
		"\x1b": 0, "\nrerun ": 2, "conform --run '^model$'": 1, "\nexpected    large\n": 1, "FAILED usage": 1,
		"mine (Agent <1>) on the scripted model: 1 passed, 2 failed, 1 skipped": 1,
	})
}

func TestOnlyACoreSkipFailsTheRun(t *testing.T) {
	for group, want := range map[string]bool{"core": true, "capability": false} {
		r := report.Report{Checks: []report.Check{{Result: conformance.Result{Group: group, Status: "skip"}}}}
		if r.Failed() != want {
			t.Errorf("with a skip in %s, Failed is %v", group, !want)
		}
	}
}

func TestJUnit(t *testing.T) {
	var document struct {
		Suite struct {
			Failures int      `xml:"failures,attr"`
			Skipped  int      `xml:"skipped,attr"`
			Accounts []string `xml:"testcase>failure"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal(report.JUnit([]*report.Report{sample(io.Discard)}), &document); err != nil {
		t.Fatal(err)
	}
	suite := document.Suite
	if suite.Failures != 2 || suite.Skipped != 1 || len(suite.Accounts) != 2 {
		t.Fatalf("got %+v, want two failures and a skip", suite)
	}
	count(t, suite.Accounts[1], map[string]int{`\x1b[2J</failure>]]>`: 2})
}

func TestMarkdown(t *testing.T) {
	count(t, string(report.Markdown([]*report.Report{sample(io.Discard)})), map[string]int{
		"\x1b": 0, "\n# Heading": 0, "\n````text\n": 1, "\n````\n": 1, "` mine (Agent <1>)": 1,
		"| ```` \\x1b[2J</failure>]]> a\\|b ``` # Heading rerun rm -r ```` |\n": 2,
	})
}

func TestBlockedAndKnownChecks(t *testing.T) {
	var text strings.Builder
	r := &report.Report{Provider: "mine", Command: func(string) []string { return []string{"conform"} }}
	table := report.NewTable(r, &text, io.Discard)
	table.Add(conformance.Result{Name: "large", Status: "fail", Known: true, Advice: "Read long lines."})
	if r.Failed() || r.Next.Check != "large" {
		t.Errorf("with only a known failure, Failed is %v and the next step %+v", r.Failed(), r.Next)
	}
	table.Add(conformance.Result{Name: "shell", Status: "fail", Advice: "Offer a shell."})
	table.Add(conformance.Result{Name: "answer", Status: "fail", BlockedBy: "shell"})
	table.Add(conformance.Result{Name: "usage", Status: "fail", BlockedBy: "shell"})
	table.Add(conformance.Result{Name: "model", Status: "pass", Known: true})
	table.Close()
	count(t, text.String(), map[string]int{
		"FAILED": 2, "FAILED model": 1, "needs shell": 2, "\nblocks      answer, usage\n": 1, "NEXT shell\n  Offer a shell.\n": 1,
		"0 passed, 2 failed, 0 skipped, 2 blocked, 1 known to fail\n": 1,
	})
	count(t, string(report.JUnit([]*report.Report{r})), map[string]int{`tests="5" failures="4" skipped="1"`: 1, "<failure": 4})
	count(t, string(report.Markdown([]*report.Report{r})), map[string]int{"### Failed": 2, "| blocked |": 2, "Next, for shell": 1})
}
