package review

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Whatever a reviewer answers, a finding is never reported as clean, and its words stay text.
func FuzzJudge(f *testing.F) {
	f.Add(`{"summary":"::stop-commands::x","findings":[{"file":"../a,b","line":3,"severity":"high","reason":"a\n::error::\u001b[2J ##[b] ` + "```" + `"}],"covered":["."]}`)
	change := Change{Root: f.TempDir(), Files: []string{"a"}}
	f.Fuzz(func(t *testing.T, answer string) {
		reviewer := change.Judge(t.Context(), seam.Result{Provider: "codex", Outcome: seam.Outcome{StopReason: seam.Completed, Structured: []byte(answer)}})
		if !json.Valid([]byte(answer)) { // The seam would not have taken it.
			reviewer.Result = nil
		}
		report := change.Report(reviewer)
		if report.Status == Clean && (len(report.Findings) > 0 || reviewer.Result == nil) {
			t.Error("the review is clean")
		}
		for _, format := range Formats {
			text, err := report.Format(format)
			expect.NoError(t, err)
			commands := len(leadingCommand.FindAllString(text, -1))
			if format == "github" {
				commands -= len(report.Findings) + len(report.problems()) + len(report.remarks())
			}
			if commands != 0 || embeddedCommand.MatchString(text) || strings.ContainsAny(text, "\x1b\r\u009b") || (format == "json" || format == "sarif") && !json.Valid([]byte(text)) {
				t.Errorf("as %s, the report is %q", format, text)
			}
		}
	})
}
