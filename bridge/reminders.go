package bridge

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxReminded bounds the ids of each kind in one result.
const maxReminded = 20

// reminders go with every result to a host, since a notice may never have reached it.
type reminders struct {
	// Unread are the agents whose answers or reports wait.
	Unread    []string          `json:"unreadAgents,omitempty"`
	Approvals []pendingApproval `json:"approvals,omitempty"`
	Reminder  string            `json:"reminder,omitempty"`
}

type pendingApproval struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
}

func (c call) withReminders(result seam.ToolResult) seam.ToolResult {
	if !c.reminds {
		return result
	}
	matters, _ := inner.Of(c).Outstanding() // The result is worth having without them.
	var r reminders
	var lines []string
	for _, m := range matters {
		switch {
		case m.Kind == "question" && len(r.Approvals) < maxReminded:
			r.Approvals = append(r.Approvals, pendingApproval{m.ID, m.Child})
			lines = append(lines, fmt.Sprintf("[Agent %s waits for approval, which only the user can give. %s]", m.Child, c.howToApprove(m.ID)))
		case m.Kind != "question" && m.Kind != "running" && len(r.Unread) < maxReminded && !slices.Contains(r.Unread, m.Child):
			r.Unread = append(r.Unread, m.Child)
		}
	}
	if r.Unread != nil {
		lines = append(lines, fmt.Sprintf("[Unread: agent %s. The gateway's wait_agent returns it.]", strings.Join(r.Unread, ", ")))
	}
	if lines == nil {
		return result
	}
	r.Reminder = strings.Join(lines, "\n")
	return joined(result, seam.ToolResult{Text: r.Reminder, Structured: r})
}

func (c call) howToApprove(question string) string {
	if c.couldElicit(question) {
		return "Call the gateway's wait_agent, which shows them the request."
	}
	return fmt.Sprintf("Ask them to run `%s` in a terminal of their own, and then `%s` or `deny`.", c.gateway.commandLine("approvals"), c.gateway.commandLine("approve", question))
}

// joined adds the second result's text and fields to the first's.
func joined(first, second seam.ToolResult) seam.ToolResult {
	fields := map[string]json.RawMessage{}
	// Each is an object of ours.
	for _, part := range []any{second.Structured, first.Structured} {
		var more map[string]json.RawMessage
		data, _ := json.Marshal(part)
		_ = json.Unmarshal(data, &more)
		maps.Copy(fields, more)
	}
	first.Text, first.Structured = first.Text+"\n\n"+second.Text, fields
	return first
}

// commandLine returns a command for the user to type, which must reach this gateway's home.
func (g *Gateway) commandLine(args ...string) string {
	if usual, _ := environ.Home([]string{"HOME=" + environ.Get(g.env, "HOME")}); g.home != usual {
		args = append(args, "--home", g.home)
	}
	return "dsh-gateway " + display.ShellWords(args...)
}
