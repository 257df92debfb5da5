package review

import (
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
)

// String is the report for a person. Only a finding starts a line with a path,
// and the verdict is the last line.
func (r Report) String() string {
	if r.Status == NothingToReview {
		return "Nothing to review."
	}
	var text strings.Builder
	for _, f := range r.Findings {
		place := display.Line(f.File)
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		fmt.Fprintf(&text, "%s: %s (%s)\n%s\n\n", place, f.Severity, f.Provider, indented(f.Reason))
	}
	finished := 0
	for _, reviewer := range r.Reviewers {
		text.WriteString(reviewer.Provider)
		if reviewer.Result != nil {
			text.WriteString(" " + reviewer.Result.ID)
		}
		if reviewer.Problem != "" {
			fmt.Fprintf(&text, " FAILED: %s\n", display.Line(reviewer.Problem))
			continue
		}
		finished++
		fmt.Fprintf(&text, ": %s\n", display.Line(reviewer.Summary))
	}
	if r.Omitted != nil {
		fmt.Fprintf(&text, "Too large for the prompt or under a git filter, and left for the reviewers to read: %s.\n", count(len(r.Omitted), "file"))
	}
	switch r.Status {
	case Incomplete:
		fmt.Fprintf(&text, "The review is INCOMPLETE: %d of %s finished.", finished, count(len(r.Reviewers), "reviewer"))
	case Clean:
		fmt.Fprintf(&text, "No findings in %s.", count(len(r.Files), "changed file"))
	default:
		fmt.Fprintf(&text, "%s in %s.", count(len(r.Findings), "finding"), count(len(r.Files), "changed file"))
	}
	return text.String()
}

func indented(text string) string {
	return "    " + strings.ReplaceAll(display.Safe(strings.TrimSpace(text)), "\n", "\n    ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
