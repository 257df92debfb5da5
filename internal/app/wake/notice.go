package wake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
)

// opening starts each notice, and tells ours from the user's own queued messages.
const opening = "[dsh-gateway] Automatic notice"

// maxNamed bounds the matters in a notice. The wait that it asks for brings the mail of the others too.
const maxNamed = 20

var happenings = map[string]string{"notice": "has ended", "report": "has sent a report", "question": "waits for the user's approval"}

// notice has a number, since Claude Code drops a message that repeats the last.
func notice(number int, news []inner.Matter) string {
	var sentences, ids []string
	for _, m := range news[:min(len(news), maxNamed)] {
		if sentence := fmt.Sprintf("Agent %s %s.", m.Child, happenings[m.Kind]); !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
		if id := `"` + m.Child + `"`; !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return fmt.Sprintf("%s %d, not written by the user. %s Call the gateway's wait_agent with agent_ids [%s], and go on from what it returns.",
		opening, number, strings.Join(sentences, " "), strings.Join(ids, ","))
}
