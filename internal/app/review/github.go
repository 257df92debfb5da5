package review

import (
	"fmt"
	"strings"
)

var (
	inMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	inProperty = strings.NewReplacer("%", "%25", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// annotations is the report as workflow commands of GitHub Actions, one a line.
func (r Report) annotations() string {
	var lines strings.Builder
	annotate := func(level, title, place, message string) {
		fmt.Fprintf(&lines, "::%s title=%s%s::%s\n", level, inProperty.Replace(Inert(title)), place, inMessage.Replace(Inert(message)))
	}
	// GitHub shows only the first few of each level.
	for _, problem := range r.problems() {
		annotate("error", "The review is incomplete", "", problem)
	}
	for _, f := range r.Findings {
		place := ""
		if f.Missing != missingFile {
			place = ",file=" + inProperty.Replace(Inert(f.File))
		}
		if f.Missing == "" && f.Line > 0 {
			place += fmt.Sprint(",line=", f.Line)
		}
		// The job's log shows nothing but the message.
		annotate(f.level("notice"), fmt.Sprintf("%s (%s)", f.Severity, f.Provider), place, f.place()+f.doubt()+": "+strings.TrimSpace(f.Reason))
	}
	for _, remark := range r.remarks() {
		annotate("notice", "Review", "", remark)
	}
	if r.Status == NothingToReview {
		annotate("warning", "Review", "", "No change was found. Check that --base names the branch that this one is to be merged into.")
	}
	return lines.String() + r.verdict() + "\n"
}
