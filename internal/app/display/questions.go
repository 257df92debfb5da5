package display

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Questions writes requests in full, with the agent's words indented.
func Questions(w io.Writer, questions []seam.Question) error {
	for _, q := range questions {
		words := strings.TrimSpace(q.Action + "\n\n" + q.Reason)
		_, err := fmt.Fprintf(w, "%s  child %s asks for %s, until %s\n    %s\n", q.ID, q.Child, Line(q.Tool), q.Deadline.Local().Format(time.TimeOnly), indent(words))
		if err != nil {
			return err
		}
	}
	return nil
}

// Verdict says in a line what was allowed or denied.
func Verdict(approval seam.Approval) string {
	verdict := "denied"
	if approval.Allowed {
		verdict = "allowed"
	}
	return verdict + ": " + Line(approval.Tool+" "+approval.Action)
}
