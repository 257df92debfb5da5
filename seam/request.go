package seam

import (
	"context"
	"encoding/json"
	"time"
)

// A Mode says whether a child takes more than one message.
type Mode string

// The modes of a child.
const (
	OneShot     Mode = "one-shot"
	Continuable Mode = "continuable"
)

// A Request describes a child to start. Only Provider and Prompt are required.
type Request struct {
	Provider string  `json:"provider"`
	Prompt   string  `json:"prompt,omitempty"`
	Images   []Image `json:"images,omitempty"`
	// Label names the child in listings. It defaults to the start of the prompt.
	Label string `json:"label,omitempty"`
	// Mode defaults to OneShot.
	Mode Mode `json:"mode,omitempty"`
	// Workspace defaults to the caller's, and a relative path starts there.
	Workspace string `json:"cwd,omitempty"`

	// Permission defaults to the narrowest level that the provider enforces,
	// which must be ReadOnly if it enforces any.
	Permission Permission `json:"permission,omitempty"`
	// Network lets commands under WorkspaceWrite reach the network.
	Network    bool       `json:"network,omitempty"`
	ToolFilter ToolFilter `json:"toolFilter,omitzero"`
	// MaxDepth caps the depth of this child and all its descendants. A root's
	// own children have depth 1.
	MaxDepth *int `json:"maxDepth,omitempty"`

	// Persona is added to the runtime's system prompt.
	Persona string `json:"persona,omitempty"`
	// NoInstructionFiles leaves out the workspace's AGENTS.md and CLAUDE.md.
	NoInstructionFiles bool `json:"noInstructions,omitempty"`
	// Schema is a JSON Schema, with an object at its root, that the answer of a
	// one-shot child must match.
	Schema json.RawMessage `json:"outputSchema,omitempty"`

	Model           string `json:"model,omitempty"`
	ModelProvider   string `json:"modelProvider,omitempty"`
	Effort          string `json:"effort,omitempty"`
	MaxOutputTokens int    `json:"maxOutputTokens,omitempty"`

	// Timeout, unless zero, bounds each of the child's turns.
	Timeout time.Duration `json:"timeoutNs,omitempty"`

	// Approve, if set, asks a person about the child's requests to go beyond
	// its permission. Otherwise they are denied. It is not used for a child
	// that another process owns.
	Approve func(context.Context, Approval) bool `json:"-"`
}
