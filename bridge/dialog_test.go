package bridge

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestClaudeCodesDialogsShowAllOfARequestOrNone(t *testing.T) {
	dense := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for action, want := range map[string]int{"touch a": 1, strings.Repeat("echo 字;\t", 40) + "\n\nrm -r ~": 4, strings.Repeat("true\n", 30): 0} {
		pages := dialogPages(seam.Question{Child: "3f2a91bc07de", Approval: seam.Approval{Tool: strings.Repeat("tool", 20), Action: action, Reason: "To try.", Directory: "/src"}}, true)
		var shown []string
		for _, page := range pages {
			lines := strings.Split(page, "\n")
			for _, line := range lines {
				if len(lines) > 4 || ansi.StringWidth(line) > 72 {
					t.Errorf("this would be cut:\n%s", page)
				}
			}
			shown = append(shown, lines[1:]...)
		}
		if got := dense(strings.Join(shown, "")); len(pages) != want || want > 0 && got != dense(action+"To try. in /src") {
			t.Errorf("%d pages show %s", len(pages), got)
		}
	}
}
