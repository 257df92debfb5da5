package sdkrpc

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/capture"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/scope"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A question is the plugin's request about a call in progress.
type question struct {
	SessionID, CallID string
	// Target is the file that the call names, with its links resolved.
	Target string
	Reason string
	// Paths are the files in which a search has found something.
	Paths []string

	turn *turn
	id   string
	call driver.ToolCall
}

// requested answers the plugin. An error fails the call that it is about.
func (s *pinnedSession) requested(_ context.Context, method string, params json.RawMessage) (any, error) {
	var q question
	if err := json.Unmarshal(params, &q); err != nil {
		return nil, err
	}
	if err := s.findCall(&q); err != nil {
		return nil, err
	}
	switch method {
	case "tool/admit":
		return object{"denial": s.admit(q)}, nil
	case "tool/sift":
		return object{"barred": s.sift(q.Paths)}, nil
	case "tool/approve":
		return object{"allowed": s.approve(q, q.call.Title, q.Reason)}, nil
	case "tool/run":
		result := s.runTool(q)
		return object{"text": result.Text, "isError": result.IsError, "endsTurn": q.call.Name == capture.ToolName}, nil
	}
	return nil, wire.ErrUnknownMethod
}

func (s *pinnedSession) findCall(q *question) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	q.turn, q.id = s.turn, s.callID(q.SessionID, q.CallID)
	if q.turn == nil || q.turn.calls[q.id] == nil {
		return errors.New("the call belongs to no running turn")
	}
	q.call = *q.turn.calls[q.id]
	return nil
}

// admit returns why a call may not run, or "". It covers dsh's own sub-agents,
// which do not inherit the filter.
func (s *pinnedSession) admit(q question) string {
	if slices.Contains(s.denied, q.call.Name) {
		return "the tool " + q.call.Name + " is not available"
	}
	writes := q.call.Kind == driver.GroupEdit
	switch {
	case writes && q.Target == "":
		return "file_path must name a file"
	case !writes && (q.call.Kind != driver.GroupRead || q.Target == ""):
		return ""
	}
	action := "reading "
	reason, ask := s.bounds.Barred(q.Target, writes)
	if writes {
		if action = "writing "; reason == "" {
			_, reason = s.bounds.Writable(q.Target)
			ask = true
		}
	}
	switch {
	case reason == "", ask && s.approve(q, q.Target, reason):
		return ""
	case !ask:
		q.turn.emit(driver.Event{Type: driver.EventApproval, Approval: &driver.Approval{CallID: q.id, Tool: q.call.Name, Action: q.Target, Reason: reason}})
	}
	return action + q.Target + " was denied: " + reason
}

// sift returns those of a search's paths whose lines the model may not see.
func (s *pinnedSession) sift(paths []string) []string {
	return slices.DeleteFunc(append([]string{}, paths...), func(path string) bool {
		if !filepath.IsAbs(path) {
			path = s.bounds.Workspace + "/" + path
		}
		target, err := filepath.EvalSymlinks(path)
		reason, _ := s.bounds.Barred(target, false)
		return err == nil && reason == ""
	})
}

func (s *pinnedSession) approve(q question, action, reason string) bool {
	approval := driver.Approval{CallID: q.id, Tool: q.call.Name, Action: action, Reason: reason}
	var fields map[string]any                 // A map matches keys exactly, as dsh does.
	_ = json.Unmarshal(q.call.Input, &fields) // dsh runs no call whose arguments are not an object.
	field := func(name string) string { text, _ := fields[name].(string); return text }
	switch q.call.Name {
	case toolShell:
		if approval.Directory = field("workdir"); !filepath.IsAbs(approval.Directory) {
			approval.Directory = filepath.Join(s.workspace, approval.Directory)
		}
		approval.Scope = scope.Command(field("command"), approval.Directory, field("sandbox_permissions"))
	case "write":
		approval.Diff = preview.Write(action, field("content"))
	case "edit":
		approval.Diff = preview.Replace(action, field("old_string"), field("new_string"), fields["replace_all"] == true)
	}
	if approval.Diff != "" && action == q.Target {
		approval.Scope = scope.Edits(q.Target)
	}
	return s.spec.Approve(q.turn.ctx, approval)
}

func (s *pinnedSession) runTool(q question) driver.ToolResult {
	i := slices.IndexFunc(s.spec.Tools, func(tool driver.Tool) bool { return tool.Name == q.call.Name })
	if i < 0 || q.call.Input == nil {
		return driver.ToolResult{Text: "The call must name one of the gateway's tools, and its arguments must be a JSON object.", IsError: true}
	}
	return s.spec.Tools[i].Call(q.turn.ctx, q.call.Input, func(text string) {
		q.turn.emit(driver.Event{Type: driver.EventProgress, ID: q.id, Text: text})
	})
}
