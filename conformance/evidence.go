package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// How much of a transcript a failure shows.
const (
	transcriptLines = 40
	transcriptWidth = 200
)

const howToAuthenticate = "The agent wants its client to call authenticate. Give it a provider row whose authMethod names a method that takes a key " +
	"from the environment, as the checks have no saved login. Then check that row with -p."

// evidence is what a trial keeps of its children once their world is gone.
type evidence struct{ runtime, transcript, advice string }

// gatherEvidence takes what can still be read: the verdict does not depend on it.
func (t *trial) gatherEvidence(c check) {
	var text strings.Builder
	children, _ := t.caller.List(seam.ScopeAll)
	for _, child := range children {
		transcript := display.Transcript{W: &text}
		for event, err := range t.caller.Events(context.WithoutCancel(t.ctx), child.ID, 0, false) {
			if err != nil {
				break
			}
			if event.Conversation != nil {
				t.evidence.runtime = cmp.Or(t.evidence.runtime, event.Conversation.Runtime)
			}
			_ = transcript.Add(event)
		}
		_ = transcript.Close()
	}
	t.evidence.transcript = tail(text.String())

	switch {
	case t.options.Live:
	case len(t.world.Model.Requests()) > 0:
		t.evidence.advice = t.lesson(c)
		if c.name == hasShell || slices.Contains(c.after, hasShell) {
			t.evidence.advice = cmp.Or(t.shellAdvice(), t.evidence.advice)
		}
	case c.name == reach && strings.Contains(t.complaints(" "), "authMethod"):
		t.evidence.advice = howToAuthenticate
	case c.name == reach && len(children) == 0:
		t.evidence.advice = "The backend did not start. Check that its command runs, and speaks its protocol on standard input and output. If it needs its model to start: " + howToAim
	case c.name == reach:
		t.evidence.advice = howToAim
	default:
		t.evidence.advice = "The scripted model got no request. The check " + reach + " shows whether the backend is aimed at it."
	}
}

func tail(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if excess := len(lines) - transcriptLines; excess > 0 {
		lines = append([]string{fmt.Sprintf("(%d earlier lines)", excess)}, lines[excess:]...)
	}
	for i, line := range lines {
		if short := fmt.Sprintf("%.*s", transcriptWidth, line); short != line {
			lines[i] = short + "…"
		}
	}
	return strings.Join(lines, "\n")
}
