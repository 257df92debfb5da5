package review

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/markdown"
)

// markdown sets all that is not our own words as code. Escapes would not do, because
// a forge finds mentions, issue numbers and addresses in the text after it has rendered it.
func (r Report) markdown() string {
	blocks := []string{"## Review", "**" + r.verdict() + "**"}
	for _, line := range append(r.problems(), r.remarks()...) {
		blocks = append(blocks, "- "+codeSpan(line))
	}
	for _, f := range r.Findings {
		blocks = append(blocks, fmt.Sprintf("### %s: %s", f.Severity, codeSpan(f.place())),
			fmt.Sprintf("Found by %s%s.", codeSpan(f.Provider), f.doubt()), codeBlock(f.Reason))
	}
	for _, reviewer := range r.Reviewers {
		if reviewer.Summary != "" {
			blocks = append(blocks, "### Summary by "+codeSpan(reviewer.Provider), codeBlock(reviewer.Summary))
		}
	}
	return Inert(strings.Join(blocks, "\n\n")) + "\n"
}

func codeSpan(text string) string {
	text, fence := fenced(display.Line(text), "`")
	return fence + " " + text + " " + fence
}

// codeBlock wraps its text, as a page would not.
func codeBlock(text string) string {
	const columns = 100
	text, fence := fenced(ansi.Wordwrap(display.Safe(strings.TrimSpace(text)), columns, ""), "```")
	return fence + "text\n" + text + "\n" + fence
}

// fenced returns text, and a fence of more backticks than that has in a row. It breaks up a
// long row, since parsers stop counting: GitHub's at 80 for a span.
func fenced(text, least string) (_, fence string) {
	row := strings.Repeat("`", 16)
	text = strings.ReplaceAll(text, row, row+" ")
	return text, max(least, markdown.Fence(text))
}
