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
		_, err := fmt.Fprintf(w, "%s  child %s asks for %s, until %s\n%s\n", q.ID, q.Child, Line(q.Tool), q.Deadline.Local().Format(time.TimeOnly), Request(q.Approval))
		if err != nil {
			return err
		}
	}
	return nil
}

// Request returns all that an agent asks for, as indented lines.
func Request(approval seam.Approval) string {
	body := "    " + indent(strings.TrimSpace(approval.Action+"\n\n"+approval.Reason))
	// These labels stand further left than an agent's words can.
	if approval.Directory != "" {
		body += "\n  in " + indent(approval.Directory)
	}
	if approval.Diff != "" {
		body += "\n  changes:\n    " + indent(strings.TrimSuffix(approval.Diff, "\n"))
	}
	return body
}

// Verdict says in a line what was allowed or denied.
func Verdict(approval seam.Approval) string {
	verdict := "denied"
	if approval.Allowed {
		verdict = "allowed"
	}
	return verdict + ": " + Line(approval.Tool+" "+approval.Action)
}
