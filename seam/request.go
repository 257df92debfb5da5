package seam

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"
)

// A Mode says whether a child takes more than one message.
type Mode string

// The modes of a child.
const (
	OneShot     Mode = "one-shot"
	Continuable Mode = "continuable"
	// ChatMode is that of a Chat in a listing. It cannot be asked for.
	ChatMode Mode = "chat"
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
	// Fork is the id of a child whose ended turns the new one starts with. It
	// takes nothing else from that child, but for the default Workspace. If that
	// is in a worktree, the new child gets a copy of it, changes included.
	Fork string `json:"fork,omitempty"`
	// Worktree has the child work in a copy of the git checkout that holds
	// Workspace, uncommitted work included. See Caller.Diff and Caller.Apply.
	Worktree bool `json:"worktree,omitempty"`

	// Permission defaults to the narrowest level that the provider enforces,
	// which must be ReadOnly if it enforces any.
	Permission Permission `json:"permission,omitempty"`
	// Network lets commands under WorkspaceWrite reach the network.
	Network    bool       `json:"network,omitempty"`
	ToolFilter ToolFilter `json:"toolFilter,omitzero"`
	// AutoReview has a second model vet each acting call of this child, and of
	// all its descendants whose providers can do so. It only ever denies.
	AutoReview bool `json:"autoReview,omitempty"`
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

	// Fallback names the providers to try in turn if the first turn meets a rate
	// limit or quota before it has had any effect. They keep the rest of the
	// request, but for the four options above.
	Fallback []string `json:"fallback,omitempty"`
	// BudgetTokens, unless zero, stops the child and its descendants once their
	// input and output tokens add up to more.
	BudgetTokens int64 `json:"budgetTokens,omitempty"`
	// Trace is the absolute path of a file to append the runtime's traffic to.
	Trace string `json:"trace,omitempty"`

	// Timeout, unless zero, bounds each of the child's turns.
	Timeout time.Duration `json:"timeoutNs,omitempty"`

	// Approvals says what becomes of the child's requests to go beyond its
	// permission. It defaults to the parent's, and at a root to DenyAll.
	Approvals ApprovalPolicy `json:"approvals,omitempty"`
	// ApprovalTimeout is how long a Question waits before it is denied. It
	// defaults to the parent's, and at a root to ten minutes.
	ApprovalTimeout time.Duration `json:"approvalTimeoutNs,omitempty"`
	// Approve, if set, decides those requests instead. It is not used for a child
	// that another process owns.
	Approve func(context.Context, Approval) bool `json:"-"`
}

// validate refuses what no provider could run.
func (r Request) validate() error {
	problem := ""
	switch {
	case r.Mode != OneShot && r.Mode != Continuable:
		return Errorf(CodeInvalidRequest, "there is no mode %q; use one-shot or continuable", r.Mode)
	case r.Permission != "" && !slices.Contains(permissionLevels, r.Permission):
		return Errorf(CodeInvalidRequest, "there is no permission %q; use read-only, workspace-write or danger-full-access", r.Permission)
	case r.Approvals != "" && r.Approvals != AskPerson && r.Approvals != DenyAll:
		return Errorf(CodeInvalidRequest, "there is no policy %q for approvals; use ask or deny", r.Approvals)
	case r.Schema != nil && r.Mode == Continuable:
		problem = "an output schema belongs to a one-shot child; drop the schema, or run the child once"
	case r.Network && (r.Permission == "" || r.Permission == ReadOnly):
		problem = "network access needs the permission workspace-write"
	case r.MaxDepth != nil && *r.MaxDepth < 0, r.MaxOutputTokens < 0, r.BudgetTokens < 0, r.Timeout < 0, r.ApprovalTimeout < 0:
		problem = "the maximum depth, the limits on tokens and the timeouts cannot be negative"
	case r.Trace != "" && !filepath.IsAbs(r.Trace):
		problem = "the path of the trace must be absolute"
	case len(r.Persona) > maxPersona:
		problem = "the persona is larger than 256 KiB; put long material in the prompt or a file"
	default:
		return nil
	}
	return &Error{Code: CodeInvalidRequest, Message: problem}
}

// Limits on input, in bytes. With its images in base64, a message must fit in
// one line of the wire.
const (
	maxPersona = 256 << 10
	maxText    = 8 << 20
	maxImages  = 20 << 20
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// checked returns the message with its images' true media types.
func (m Message) checked() (Message, error) {
	switch {
	case blank(m.Text):
		return m, Errorf(CodeInvalidRequest, "the message is empty; say what the agent should do")
	case len(m.Text) > maxText:
		return m, Errorf(CodeInvalidRequest, "the message is larger than 8 MiB; put the material in a file and name the file")
	case !utf8.ValidString(m.Text):
		return m, Errorf(CodeInvalidRequest, "the message is not UTF-8 text; convert it first, for example with iconv")
	}
	m.Images = slices.Clone(m.Images)
	size := 0
	for i, image := range m.Images {
		if m.Images[i].MediaType = http.DetectContentType(image.Data); !slices.Contains(imageTypes, m.Images[i].MediaType) {
			return m, Errorf(CodeInvalidRequest, "image %d is not a PNG, JPEG, GIF or WebP picture; convert it to one of those", i+1)
		}
		if size += len(image.Data); size > maxImages {
			return m, Errorf(CodeInvalidRequest, "the images are larger than 20 MiB in all; send fewer or smaller ones")
		}
	}
	return m, nil
}
