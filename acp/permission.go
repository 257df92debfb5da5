package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// requested answers the agent. The gateway offers it no files and no terminals.
func (s *session) requested(_ context.Context, method string, params json.RawMessage) (any, error) {
	if method != protocol.MethodRequestPermission {
		return nil, wire.ErrUnknownMethod
	}
	var request protocol.PermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, &wire.Error{Code: protocol.CodeInvalidParams, Message: err.Error()}
	}
	outcome := protocol.PermissionOutcome{Outcome: protocol.OutcomeCancelled}
	if option := s.decide(request, len(params)); option.Kind != "" {
		outcome = protocol.PermissionOutcome{Outcome: protocol.OutcomeSelected, OptionID: option.ID}
	}
	return protocol.PermissionResponse{Outcome: outcome}, nil
}

// decide returns the option to select, or an empty one to cancel.
func (s *session) decide(request protocol.PermissionRequest, size int) protocol.PermissionOption {
	s.mu.Lock()
	t := s.turn
	if t == nil || t.ctx.Err() != nil {
		s.mu.Unlock()
		return protocol.PermissionOption{}
	}
	if known := t.calls[request.ToolCall.ID]; s.confined != nil && known != nil && toolGroups[known.ToolKind] != "" && request.ToolCall.ToolKind == "other" {
		// OpenCode asks about a path outside the workspace as if that were a tool of its own.
		request.ToolCall.ToolKind, request.ToolCall.Title = "", ""
	}
	call := t.track(request.ToolCall, size)
	t.announce(call)
	approval, own := call.approval(), s.ownsTool(call)
	within, decided := s.judge(t, call)
	s.mu.Unlock()

	allow := firstOfKind(request.Options, protocol.AllowOnce, protocol.AllowAlways)
	if allow.Kind == protocol.AllowAlways {
		approval.Reason = "If this is allowed, the agent will not ask about its like again."
	}
	allowed := own || within || !decided && s.spec.Approve(t.ctx, approval)
	switch {
	case t.ctx.Err() != nil:
		return protocol.PermissionOption{}
	case allowed:
		return allow
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.denied, call.denied = true, true
	return firstOfKind(request.Options, protocol.RejectOnce, protocol.RejectAlways)
}

func firstOfKind(options []protocol.PermissionOption, kinds ...string) protocol.PermissionOption {
	for _, kind := range kinds {
		if i := slices.IndexFunc(options, func(option protocol.PermissionOption) bool { return option.Kind == kind }); i >= 0 {
			return options[i]
		}
	}
	return protocol.PermissionOption{}
}

// approval shows the command or the files themselves, which a title may not.
func (c *toolCall) approval() driver.Approval {
	tool := c.describe()
	action := tool.Title
	if tool.Kind == driver.GroupEdit || tool.Kind == driver.GroupRead {
		action = cmp.Or(strings.Join(tool.Paths, ", "), action)
	}
	var shown strings.Builder
	for _, diff := range tool.Diffs {
		shown.WriteString(preview.Edit(diff.Path, diff.Hunks))
	}
	return driver.Approval{CallID: c.ID, Tool: cmp.Or(tool.Name, "tool"), Action: action, Diff: shown.String()}
}

// ownsTool reports whether the call is to one of the gateway's tools, under any
// of the names that agents give an MCP tool. The title of a command, an edit or
// a fetch is the model's to choose, so it proves nothing.
func (s *session) ownsTool(call *toolCall) bool {
	names := []string{call.Name}
	if strings.HasSuffix(s.handshake.AgentInfo.Name, "codex-acp") {
		names = append(names, call.mcpName())
	}
	if call.ToolKind == "" || call.ToolKind == "other" {
		inID, _, _ := strings.Cut(call.ID, "__") // Gemini CLI starts an id with the tool's name.
		names = append(names, call.Title, inID)
	}
	return slices.ContainsFunc(s.tools, func(tool driver.Tool) bool {
		own := []string{"mcp__" + toolServer + "__" + tool.Name, "mcp_" + toolServer + "_" + tool.Name, toolServer + "_" + tool.Name}
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(own, name) })
	})
}
