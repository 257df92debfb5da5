package ledger

import (
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A State is what a child is doing.
type State string

// The states of a child.
const (
	Running State = "running"
	// Waiting is for its own children or a person.
	Waiting State = "waiting"
	Settled State = "settled"
)

// A Child is one row of a listing.
type Child struct {
	ID string `json:"id"`
	// Parent is empty at the top of a tree.
	Parent   string    `json:"parent"`
	Depth    int       `json:"depth"`
	Provider string    `json:"provider"`
	Mode     task.Mode `json:"mode"`
	Label    string    `json:"label"`
	// Key is the one that it was started with, if any.
	Key   string `json:"key,omitempty"`
	State State  `json:"state"`
	// StopReason is that of its last ended turn, if it has had one.
	StopReason driver.StopReason `json:"stopReason"`
	// Failure is the kind of error that this turn ended with, if it did.
	Failure   driver.Failure `json:"failure,omitempty"`
	Workspace string         `json:"cwd"`
	// Machine is the one that it last worked on, if that is not this one.
	Machine string `json:"machine,omitempty"`
	// Origin is the directory that Workspace copies, if the child has a worktree.
	Origin string `json:"origin,omitempty"`
	// Host names the outside agent that started it, if one did.
	Host string `json:"host,omitempty"`
	// HostConversation is the conversation in which that agent did so, if that is known.
	HostConversation string `json:"hostConversation,omitempty"`
	// Shared is set at the top of a tree that a person lets hosts read.
	Shared  bool      `json:"shared,omitempty"`
	Created time.Time `json:"created"`
	// Updated is when it last became live or settled.
	Updated time.Time `json:"updated"`
	// DurationMs is the time that it has been live, in all.
	DurationMs int64 `json:"durationMs"`
	// Usage is what all its turns have spent, without its children's.
	Usage driver.Usage `json:"usage"`
	// Activity is the last thing that its running turn began.
	Activity string `json:"activity,omitempty"`
	// Unreachable is set while the machine that it works on does not answer. It may well be at work.
	Unreachable bool `json:"unreachable,omitempty"`
	// Questions counts its requests that wait for a person.
	Questions int `json:"questions,omitempty"`
	// Archived is set throughout a tree that a person has put away.
	Archived bool `json:"archived,omitempty"`
	// Unread is set if the caller has yet to take a notice about it.
	Unread bool `json:"unread,omitempty"`
	// Match is the text around the first place at which Search found its words.
	Match string `json:"match,omitempty"`
	// Diagnostic says why its record cannot be read in full.
	Diagnostic string `json:"diagnostic,omitempty"`
}

// A Detail is all that is known of one child.
type Detail struct {
	Child
	// Request is how it was started, without the prompt.
	Request      task.Request         `json:"request"`
	Permission   driver.Permission    `json:"permission"`
	MaxDepth     int                  `json:"maxDepth"`
	Conversation *driver.Conversation `json:"conversation,omitempty"`
	// Capabilities are those that its provider declared when it started.
	Capabilities driver.Capabilities `json:"capabilities"`
	// Worktree is the child's own, if it has one. Result or Caller.Diff has its files.
	Worktree *driver.Worktree `json:"worktree,omitempty"`
	// WaitingMessages counts the messages that no turn has taken yet.
	WaitingMessages int `json:"waitingMessages"`
	// Pending are its requests that wait for a person.
	Pending []Question `json:"pending,omitempty"`
	// Result is that of its last ended turn.
	Result *driver.Result `json:"result"`
}

// A Scope selects the children to list.
type Scope string

// The scopes of a listing. For an agent, all but the first are its descendants.
const (
	ScopeChildren    Scope = "children"
	ScopeDescendants Scope = "descendants"
	// ScopeWorkspace is every tree that was started from the caller's workspace
	// or works in it, whoever started it, unless it is archived.
	ScopeWorkspace Scope = "workspace"
	// ScopeBelow is ScopeWorkspace with the trees of its subdirectories.
	ScopeBelow Scope = "below"
	ScopeAll   Scope = "all"
)
