package conversations

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// turnsAtOnce keeps a page of turns well within one line of the wire.
const turnsAtOnce = 5

// recallCodex ignores how each turn ended, as to another process the live one looks interrupted.
func (m Machine) recallCodex(ctx context.Context, thread string) (events []driver.Event, err error) {
	err = m.askCodex(ctx, func(ctx context.Context, conn *wire.Conn) error {
		params := object{"threadId": thread, "itemsView": "full", "sortDirection": "asc", "limit": turnsAtOnce}
		for {
			var page struct {
				Data       []struct{ Items []json.RawMessage }
				NextCursor string
			}
			if err := conn.Call(ctx, "thread/turns/list", params, &page); err != nil {
				return err
			}
			for _, turn := range page.Data {
				for _, written := range turn.Items {
					var it item
					_ = json.Unmarshal(written, &it) // Other kinds of item give these names other types.
					events = append(events, it.events()...)
				}
			}
			if params["cursor"] = page.NextCursor; page.NextCursor == "" {
				return nil
			}
		}
	})
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return nil, driver.Errorf(driver.CodeNotFound, "Codex cannot give the thread %s from %s (%s); check the id and CODEX_HOME, and that the thread is saved at all",
			thread, m.codexHome(), refusal.Message)
	} else if err != nil {
		return nil, driver.Errorf(driver.CodeStartFailed, "the thread %s cannot be read: %v", thread, err)
	}
	return events, nil
}

// An item is one step of a turn. Type says which of its fields are set.
type item struct {
	Type, Status, Text string
	Content            content

	Command, AggregatedOutput string
	Changes                   []struct{ Path, Diff string }
	Query                     string

	Server, Tool string
	Arguments    json.RawMessage
	ContentItems content
	Result       struct{ Content content }
	Error        struct{ Message string }
}

func (it item) events() []driver.Event {
	switch it.Type {
	case "userMessage":
		return []driver.Event{{Type: driver.EventMessage, Text: it.Content.text()}}
	case "agentMessage", "plan":
		return []driver.Event{{Type: driver.EventText, Text: it.Text}}
	case "commandExecution":
		return it.call("shell", it.Command, it.AggregatedOutput)
	case "fileChange":
		var patch strings.Builder
		for _, change := range it.Changes {
			fmt.Fprintf(&patch, "--- %s\n%s\n", change.Path, change.Diff)
		}
		return it.call("apply_patch", patch.String(), it.Status)
	case "mcpToolCall":
		return it.call(it.Server+"."+it.Tool, string(it.Arguments), it.Result.Content.text()+it.Error.Message)
	case "dynamicToolCall":
		return it.call(it.Tool, string(it.Arguments), it.ContentItems.text())
	case "webSearch":
		return it.call("web_search", it.Query, "[Codex keeps no result]")
	}
	return nil
}

func (it item) call(tool, input, output string) []driver.Event {
	if it.Status == "inProgress" {
		return nil
	}
	return []driver.Event{
		{Type: driver.EventToolCall, Text: input, Tool: &driver.ToolCall{Name: tool}},
		{Type: driver.EventToolResult, Text: output, Tool: &driver.ToolCall{Failed: it.Status == "failed" || it.Status == "declined"}},
	}
}
