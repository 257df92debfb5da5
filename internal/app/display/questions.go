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
		body := indent(strings.TrimSpace(q.Action + "\n\n" + q.Reason))
		// These labels stand further left than an agent's words can.
		if q.Directory != "" {
			body += "\n  in " + indent(q.Directory)
		}
		if q.Diff != "" {
			body += "\n  changes:\n    " + indent(strings.TrimSuffix(q.Diff, "\n"))
		}
		_, err := fmt.Fprintf(w, "%s  child %s asks for %s, until %s\n    %s\n", q.ID, q.Child, Line(q.Tool), q.Deadline.Local().Format(time.TimeOnly), body)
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
