package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/scope"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// toolNamespace holds the gateway's tools. Outside a namespace, most models
// could reach them only from a script.
const toolNamespace = "gateway"

// A request has the fields of every request from Codex that is granted.
type request struct {
	ThreadID, TurnID, ItemID, CallID, Reason string

	Command, Cwd           string
	CommandActions         []commandAction
	NetworkApprovalContext struct{ Host string }
	Permissions            json.RawMessage
	AdditionalPermissions  json.RawMessage

	Tool      string
	Arguments json.RawMessage
}

// requested answers Codex, which waits for ever otherwise.
func (s *session) requested(_ context.Context, method string, params json.RawMessage) (any, error) {
	var r request
	if err := json.Unmarshal(params, &r); err != nil {
		return nil, err
	}
	switch method {
	case "item/tool/call":
		result := s.callTool(r)
		return object{"success": !result.IsError, "contentItems": []object{{"type": "inputText", "text": result.Text}}}, nil
	case "item/commandExecution/requestApproval":
		action := cmp.Or(commandTitle(r.Command, r.CommandActions), r.NetworkApprovalContext.Host)
		allowed := s.approve(r, driver.Approval{Tool: toolShell, Action: action, Directory: r.Cwd, Scope: r.commandScope()})
		return decision(allowed && s.leaveSandbox(r.ItemID) == nil), nil
	case "item/fileChange/requestApproval":
		return decision(s.approve(r, s.patchApproval(r.ItemID))), nil
	case "item/permissions/requestApproval":
		if s.approve(r, driver.Approval{Tool: "request_permissions", Action: string(r.Permissions), Directory: r.Cwd}) {
			return object{"permissions": r.Permissions, "scope": "turn"}, nil
		}
		return object{"permissions": object{}, "scope": "turn"}, nil
	case "mcpServer/elicitation/request":
		return object{"action": "decline"}, nil
	case "item/tool/requestUserInput":
		return object{"answers": object{}}, nil
	}
	return nil, wire.ErrUnknownMethod
}

func (r request) commandScope() string {
	return scope.Command(r.Command, r.Cwd, r.NetworkApprovalContext.Host, string(r.AdditionalPermissions))
}

// editScope is empty for a patch that deletes or moves a file.
func editScope(changes []change) string {
	var files []string
	for _, c := range changes {
		if c.Kind.Type == "delete" || c.Kind.MovePath != "" {
			return ""
		}
		files = append(files, c.Path)
	}
	return scope.Edits(files...)
}

func decision(allowed bool) object {
	if allowed {
		return object{"decision": "accept"}
	}
	return object{"decision": "decline"}
}

// running returns the turn that a request belongs to, or nil if it has ended.
func (s *session) running(r request) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == nil || s.turn.id != r.TurnID && s.agents[r.ThreadID] == "" {
		return nil
	}
	return s.turn
}

// patchApproval looks up a patch in progress, which Codex's request does not repeat.
func (s *session) patchApproval(itemID string) driver.Approval {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == nil || s.turn.calls[itemID] == nil {
		return driver.Approval{Tool: toolPatch}
	}
	changes := s.turn.changes[itemID]
	return driver.Approval{Tool: toolPatch, Action: s.turn.calls[itemID].Title, Diff: previewOf(changes), Scope: editScope(changes)}
}

func (s *session) approve(r request, approval driver.Approval) bool {
	approval.CallID, approval.Reason = r.ItemID, r.Reason
	t := s.running(r)
	return t != nil && s.spec.Approve(t.ctx, approval)
}

func (s *session) callTool(r request) driver.ToolResult {
	t := s.running(r)
	if t == nil {
		return driver.ToolResult{Text: "The turn has ended.", IsError: true}
	}
	i := slices.IndexFunc(s.spec.Tools, func(tool driver.Tool) bool { return tool.Name == r.Tool })
	if i < 0 { // A resumed thread keeps the list that it began with.
		return driver.ToolResult{Text: "The tool " + r.Tool + " is no longer available.", IsError: true}
	}
	return s.spec.Tools[i].Call(t.ctx, r.Arguments, func(text string) {
		t.emit(driver.Event{Type: driver.EventProgress, ID: r.CallID, Text: text})
	})
}

func dynamicTools(tools []driver.Tool) []object {
	if len(tools) == 0 {
		return nil
	}
	functions := make([]object, len(tools))
	for i, tool := range tools {
		functions[i] = object{"type": "function", "name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema}
	}
	return []object{{"type": "namespace", "name": toolNamespace, "description": "Tools for working with other agents.", "tools": functions}}
}
