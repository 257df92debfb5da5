package driver

import (
	"context"
	"encoding/json"
	"slices"
)

// A Tool is one of the gateway's tools for a model, bound to its caller.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	// ReadOnly marks a tool that changes nothing.
	ReadOnly bool
	// Call checks its own arguments. progress may be nil.
	Call func(ctx context.Context, arguments json.RawMessage, progress func(string)) ToolResult
}

// A ToolResult is what a Tool returns to the model. Text and Structured each
// tell the whole story, since a host shows only one of them.
type ToolResult struct {
	Text       string
	Structured any
	IsError    bool
}

// A ToolGroup is a portable name for the native tools that do one kind of work.
type ToolGroup string

// The groups that every provider's tools are sorted into.
const (
	GroupShell ToolGroup = "shell"
	GroupRead  ToolGroup = "read"
	GroupEdit  ToolGroup = "edit"
	GroupWeb   ToolGroup = "web"
)

// A ToolFilter takes tools away from a child, by group or by native name. A
// filtered tool is neither offered nor callable. A filter is not a sandbox: a
// shell can read and edit too.
type ToolFilter struct {
	// Allow, unless it is nil, lists the only tools that are left.
	Allow []string `json:"allow,omitzero"`
	// Deny removes tools, even ones in Allow.
	Deny []string `json:"deny,omitempty"`
}

// Allows reports whether the filter leaves the tool with exactly this name.
func (f ToolFilter) Allows(name string) bool {
	return (f.Allow == nil || slices.Contains(f.Allow, name)) && !slices.Contains(f.Deny, name)
}

// IsZero reports whether the filter leaves every tool.
func (f ToolFilter) IsZero() bool { return f.Allow == nil && len(f.Deny) == 0 }
