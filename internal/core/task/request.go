// Package task says what a child is asked to do: the request that starts it, the
// messages that follow, and the descriptor that records how it was started.
package task

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Mode says whether a child takes more than one message.
type Mode string

// The modes of a child.
const (
	OneShot     Mode = "one-shot"
	Continuable Mode = "continuable"
	// ChatMode is that of a Chat in a listing. It cannot be asked for.
	ChatMode Mode = "chat"
	// Workflow is that of a run: a child with no model, whose script delegates in its caller's
	// place. It adds no depth and takes no slot. Its prompt holds the orders for the engine,
	// and its other options are the defaults of its children, and their ceiling.
	Workflow Mode = "workflow"
)

// An ApprovalPolicy says what becomes of a child's requests to go beyond its permission.
type ApprovalPolicy string

// The policies for approvals.
const (
	// DenyAll denies each at once.
	DenyAll ApprovalPolicy = "deny"
	// AskPerson makes each a Question, which a person can decide from any process.
	AskPerson ApprovalPolicy = "ask"
)

// A Request describes a child to start. Only Provider and Prompt are required.
type Request struct {
	Provider string         `json:"provider"`
	Prompt   string         `json:"prompt,omitempty"`
	Images   []driver.Image `json:"images,omitempty"`
	// Label names the child in listings. It defaults to the start of the prompt.
	Label string `json:"label,omitempty"`
	// Key makes a start safe to repeat. If the caller already has a child with this
	// key, it gets that child, whatever else the request says and however that child
	// has fared. A start that was refused does not use up its key.
	Key string `json:"key,omitempty"`
	// Mode defaults to OneShot.
	Mode Mode `json:"mode,omitempty"`
	// Workspace defaults to the caller's, and a relative path starts there.
	Workspace string `json:"cwd,omitempty"`
	// Fork is the id of a child whose ended turns the new one starts with. It
	// takes nothing else from that child, but for the default Workspace. If that
	// is in a worktree, the new child gets a copy of it, changes included.
	//
	// It may also name a conversation that the gateway did not run, which is then taken
	// as far as it has got: "claude-code:SESSION", "codex:THREAD", or "host" for the one
	// that the caller is in.
	Fork string `json:"fork,omitempty"`
	// Worktree has the child work in a copy of the git checkout that holds
	// Workspace, uncommitted work included. See Caller.Diff and Caller.Apply.
	Worktree bool `json:"worktree,omitempty"`
	// Setup is a shell command that prepares a new worktree before the first turn.
	// What it writes is no part of the child's change.
	Setup string `json:"setup,omitempty"`
	// Verify is a shell command that checks each completed turn, confined as the child
	// is. If it fails, its output goes back to the child. After VerifyAttempts checks,
	// which default to three, the turn ends as FailureVerify.
	Verify         string `json:"verify,omitempty"`
	VerifyAttempts int    `json:"verifyAttempts,omitempty"`
	// These decline the Setup, the Verify and the AddDirs of the workspace's Project.
	NoProjectSetup  bool `json:"noProjectSetup,omitempty"`
	NoProjectVerify bool `json:"noProjectVerify,omitempty"`
	NoProjectDirs   bool `json:"noProjectDirs,omitempty"`

	// Permission defaults to the narrowest level that the provider enforces,
	// which must be ReadOnly if it enforces any.
	Permission driver.Permission `json:"permission,omitempty"`
	// Network lets commands under WorkspaceWrite reach the network.
	Network bool `json:"network,omitempty"`
	// AddDirs are more directories to write in under WorkspaceWrite. A relative path
	// starts at Workspace.
	AddDirs []string `json:"addDirs,omitempty"`
	// PassEnv names variables to let through although they look like credentials.
	// A name may hold the wildcard *. The values are not stored.
	PassEnv []string `json:"passEnv,omitempty"`
	// MCPServers names those of the user's own MCP servers that the child gets.
	MCPServers []string          `json:"mcpServers,omitempty"`
	ToolFilter driver.ToolFilter `json:"toolFilter,omitzero"`
	// AutoReview has a second model vet each acting call of this child, and of
	// all its descendants whose providers can do so. It only ever denies.
	AutoReview bool `json:"autoReview,omitempty"`
	// MaxDepth caps the depth of this child and all its descendants. A root's
	// own children have depth 1.
	MaxDepth *int `json:"maxDepth,omitempty"`

	// Agent names an agent file of Claude Code or Codex, the repository's or the user's.
	// It gives the model and effort that the request leaves open, and its persona and
	// restrictions add to the request's. The file is read once, at the start.
	Agent string `json:"agent,omitempty"`
	// Persona is added to the runtime's system prompt.
	Persona string `json:"persona,omitempty"`
	// NoInstructionFiles leaves out the workspace's AGENTS.md and CLAUDE.md.
	NoInstructionFiles bool `json:"noInstructions,omitempty"`
	// Schema is a JSON Schema, with an object at its root, that the answer to
	// the prompt must match. A later message can bring its own.
	Schema json.RawMessage `json:"outputSchema,omitempty"`

	Model           string `json:"model,omitempty"`
	ModelProvider   string `json:"modelProvider,omitempty"`
	Effort          string `json:"effort,omitempty"`
	MaxOutputTokens int    `json:"maxOutputTokens,omitempty"`

	// Fallback names the providers to try in turn if the first turn meets a rate
	// limit or quota before it has had any effect. They keep the rest of the
	// request, but for the four options above.
	Fallback []string `json:"fallback,omitempty"`
	// WaitForQuota is how long a turn may wait for a rate limit to lift, if the runtime
	// says when that will be. The turn then goes on in the same conversation.
	WaitForQuota time.Duration `json:"waitForQuotaNs,omitempty"`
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
	Approve func(context.Context, driver.Approval) bool `json:"-"`
}

// IsOriginal reports whether the request has only options that the first release knows.
// That release drops the others unseen.
func IsOriginal(r Request) bool {
	return r.Key+r.Setup+r.Verify+r.Agent == "" && len(r.AddDirs)+len(r.PassEnv)+len(r.MCPServers) == 0 &&
		(r.Schema == nil || r.Mode != Continuable) && r.WaitForQuota == 0 && r.Mode != Workflow
}

// ForkHost is the Fork that stands for the conversation that the caller is in.
const ForkHost = "host"

// IsConversation reports whether a request's Fork names a host's conversation, and no child.
func IsConversation(fork string) bool { return fork == ForkHost || strings.Contains(fork, ":") }

// ForksChild reports whether a request's Fork names a child.
func ForksChild(fork string) bool { return fork != "" && !IsConversation(fork) }

// Validate refuses what no provider could run.
func Validate(r Request) error {
	problem := ""
	switch {
	case r.Mode != OneShot && r.Mode != Continuable && r.Mode != Workflow:
		return driver.Errorf(driver.CodeInvalidRequest, "there is no mode %q; use one-shot or continuable", r.Mode)
	case r.Mode == Workflow && r.Fork != "":
		problem = "the agents of a workflow start afresh, so it takes no fork; put what they need in their prompts"
	case r.Permission != "" && !slices.Contains(levels, r.Permission):
		return driver.Errorf(driver.CodeInvalidRequest, "there is no permission %q; use read-only, workspace-write or danger-full-access", r.Permission)
	case r.Approvals != "" && r.Approvals != AskPerson && r.Approvals != DenyAll:
		return driver.Errorf(driver.CodeInvalidRequest, "there is no policy %q for approvals; use ask or deny", r.Approvals)
	case r.VerifyAttempts < 0 || r.VerifyAttempts > maxChecks:
		problem = "the verify attempts are between 1 and 100"
	case !isScript(r.Setup) || !isScript(r.Verify):
		problem = "a setup or verify command is text of at most 64 KiB, and not only white space; put a longer one in a file"
	case r.Network && (r.Permission == "" || r.Permission == driver.ReadOnly):
		problem = "network access needs the permission workspace-write"
	case r.MaxDepth != nil && *r.MaxDepth < 0, r.MaxOutputTokens < 0, r.BudgetTokens < 0, r.Timeout < 0, r.ApprovalTimeout < 0, r.WaitForQuota < 0:
		problem = "the maximum depth, the limits on tokens and the timeouts cannot be negative"
	case slices.ContainsFunc(r.PassEnv, func(name string) bool { return !variableName.MatchString(name) }):
		// It is not quoted, as it may well be a secret.
		problem = "a variable is passed by its name alone, with no value; set it in your environment, and give the name"
	case r.Trace != "" && !filepath.IsAbs(r.Trace):
		problem = "the path of the trace must be absolute"
	case len(r.Key) > maxKey || !utf8.ValidString(r.Key):
		problem = "a key is UTF-8 text of at most 1 KiB; use a hash of anything longer"
	case len(r.Persona) > maxPersona:
		problem = "the persona is larger than 256 KiB; put long material in the prompt or a file"
	default:
		return nil
	}
	return &driver.Error{Code: driver.CodeInvalidRequest, Message: problem}
}

var variableName = regexp.MustCompile(`^[A-Za-z_*][\w*]*$`)

// levels are the permissions that can be asked for.
var levels = []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess}

const (
	maxKey     = 1 << 10
	maxPersona = 256 << 10
	maxScript  = 64 << 10
	maxChecks  = 100
)

// isScript holds for no script too. A blank one would be a check that cannot fail.
func isScript(s string) bool {
	return s == "" || !text.Blank(s) && len(s) <= maxScript && utf8.ValidString(s) && !strings.Contains(s, "\x00")
}

// NewID returns an id for a child, an activation or a question.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}
