package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A person must see all that they allow, and a host cuts a long text.
const (
	// maxDialog bounds a request in any host's dialog, in bytes.
	maxDialog = 4 << 10
	// Claude Code shows four lines, of which we take one for a heading. These fit in 80 columns.
	pageLines, pageColumns = 3, 64
	maxPages               = 8
)

// decisionForm takes the choice that goes on. It has no default, and its first choice is the safe one.
const decisionForm = `{"type":"object","properties":{"decision":{"type":"string","title":"Decision","enum":["deny",%q]}},"required":["decision"]}`

// showDialog takes only a choice for a decision, since hosts accept or decline by themselves where
// nobody can be asked. Only the last page can allow.
func showDialog(ctx context.Context, session *mcp.ServerSession, q seam.Question) (allow, decided bool) {
	pages := dialogPages(q, session.InitializeParams().ClientInfo.Name == conversations.ClaudeCode)
	for i, page := range pages {
		onward := "read on"
		if i == len(pages)-1 {
			onward = "allow"
		}
		answer, err := session.Elicit(ctx, &mcp.ElicitParams{Message: page, RequestedSchema: json.RawMessage(fmt.Sprintf(decisionForm, onward))})
		if err != nil || answer.Action != "accept" {
			return false, false
		}
		if choice := answer.Content["decision"]; choice != onward {
			return false, choice == "deny"
		}
	}
	return pages != nil, pages != nil
}

// dialogPages returns nil for a request that is too long to be shown.
func dialogPages(q seam.Question, short bool) (pages []string) {
	heading, request := fmt.Sprintf("Agent %s asks for %s, once", q.Child, ansi.Truncate(display.Line(q.Tool), 24, "…")), display.Request(q.Approval)
	switch {
	case len(request) > maxDialog:
		return nil
	case !short:
		return []string{heading + ":\n" + request}
	}
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(request, "\t", "    "), "\n") {
		if strings.TrimSpace(line) != "" { // What runs on is indented, so that it cannot pass for a label.
			lines = append(lines, strings.Split(strings.ReplaceAll(ansi.Hardwrap(line, pageColumns, true), "\n", "\n      "), "\n")...)
		}
	}
	chunks := slices.Collect(slices.Chunk(lines, pageLines))
	if len(chunks) > maxPages {
		return nil
	}
	for i, chunk := range chunks {
		pages = append(pages, fmt.Sprintf("%s (%d/%d):\n%s", heading, i+1, len(chunks), strings.Join(chunk, "\n")))
	}
	return pages
}
