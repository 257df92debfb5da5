package review

import (
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
)

// String is the report for a person. A reason is indented, so that it cannot pass
// for a finding, and the verdict is the last line.
func (r Report) String() string {
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s: %s (%s)%s\n%s\n\n", f.place(), f.Severity, f.Provider, f.doubt(), indented(f.Reason))
	}
	for _, reviewer := range r.Reviewers {
		text.WriteString(reviewer.Provider)
		if reviewer.Result != nil {
			text.WriteString(" " + reviewer.Result.ID)
		}
		if reviewer.Problem != "" {
			fmt.Fprintf(&text, " FAILED: %s\n", display.Line(reviewer.Problem))
		} else {
			fmt.Fprintf(&text, ": %s\n", display.Line(reviewer.Summary))
		}
	}
	for _, gap := range r.Unseen {
		fmt.Fprintln(&text, gap)
	}
	for _, remark := range r.remarks() {
		fmt.Fprintln(&text, remark)
	}
	return Inert(text.String() + r.verdict())
}

func indented(text string) string {
	return "    " + strings.ReplaceAll(display.Safe(strings.TrimSpace(text)), "\n", "\n    ")
}
