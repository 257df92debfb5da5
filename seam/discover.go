package seam

import (
	"cmp"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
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
	Parent   string `json:"parent"`
	Depth    int    `json:"depth"`
	Provider string `json:"provider"`
	Mode     Mode   `json:"mode"`
	Label    string `json:"label"`
	State    State  `json:"state"`
	// StopReason is that of its last ended turn, if it has had one.
	StopReason StopReason `json:"stopReason"`
	Workspace  string     `json:"cwd"`
	// Origin is the directory that Workspace copies, if the child has a worktree.
	Origin string `json:"origin,omitempty"`
	// Host names the outside agent that started it, if one did.
	Host    string    `json:"host,omitempty"`
	Created time.Time `json:"created"`
	// Updated is when it last became live or settled.
	Updated time.Time `json:"updated"`
	// DurationMs is the time that it has been live, in all.
	DurationMs int64 `json:"durationMs"`
	// Usage is what all its turns have spent, without its children's.
	Usage Usage `json:"usage"`
	// Activity is the last thing that its running turn began.
	Activity string `json:"activity,omitempty"`
	// Questions counts its requests that wait for a person.
	Questions int `json:"questions,omitempty"`
	// Archived is set throughout a tree that a person has put away.
	Archived bool `json:"archived,omitempty"`
	// Unread is set if the caller has yet to take a notice about it.
	Unread bool `json:"unread,omitempty"`
	// Diagnostic says why its record cannot be read in full.
	Diagnostic string `json:"diagnostic,omitempty"`
}

// A Detail is all that is known of one child.
type Detail struct {
	Child
	// Request is how it was started, without the prompt.
	Request      Request       `json:"request"`
	Permission   Permission    `json:"permission"`
	MaxDepth     int           `json:"maxDepth"`
	Conversation *Conversation `json:"conversation,omitempty"`
	// Capabilities are those that its provider declared when it started.
	Capabilities Capabilities `json:"capabilities"`
	// Worktree is the child's own, if it has one. Result or Caller.Diff has its files.
	Worktree *Worktree `json:"worktree,omitempty"`
	// WaitingMessages counts the messages that no turn has taken yet.
	WaitingMessages int `json:"waitingMessages"`
	// Pending are its requests that wait for a person.
	Pending []Question `json:"pending,omitempty"`
	// Result is that of its last ended turn.
	Result *Result `json:"result"`
}

// A Scope selects the children to list.
type Scope string

// The scopes of a listing. For an agent, the last two are its descendants.
const (
	ScopeChildren    Scope = "children"
	ScopeDescendants Scope = "descendants"
	// ScopeWorkspace is every tree that was started from the caller's workspace
	// or works in it, whoever started it, unless it is archived.
	ScopeWorkspace Scope = "workspace"
	ScopeAll       Scope = "all"
)

// List returns children in the order of their creation. It wakes none of them.
func (c *Caller) List(scope Scope) ([]Child, error) {
	if err := c.service.recoverAll(); err != nil {
		return nil, err
	}
	var listed []Child
	err := c.service.db.View(func(tx *store.Tx) error {
		var rows []*store.Child
		switch {
		case scope == ScopeChildren:
			rows = tx.Under(c.id)
		case scope != ScopeDescendants && scope != ScopeWorkspace && scope != ScopeAll:
			return Errorf(CodeInvalidRequest, "there is no scope %q; use children or descendants", scope)
		case scope == ScopeDescendants || c.role != rolePerson:
			rows = tx.Descendants(c.id)
		case scope == ScopeWorkspace:
			rows = tx.InWorkspace(c.workspace)
		default:
			rows = tx.All()
		}
		listed = c.summarizeAll(tx, rows)
		return nil
	})
	return listed, err
}

func (c *Caller) summarizeAll(tx *store.Tx, rows []*store.Child) []Child {
	listed, unread := make([]Child, 0, len(rows)), c.unread(tx)
	for _, row := range rows {
		if row.Published {
			child, _ := summarize(tx, row)
			child.Unread = unread[row.ID]
			listed = append(listed, child)
		}
	}
	return listed
}

// Get describes one child.
func (c *Caller) Get(id string) (detail Detail, err error) {
	if err := c.service.recoverAll(); err != nil {
		return Detail{}, err
	}
	err = c.view(id, func(tx *store.Tx, row *store.Child) error {
		child, d := summarize(tx, row)
		child.Unread = c.unread(tx)[row.ID]
		detail = Detail{
			Child: child, Request: d.Request, Permission: d.Permission, MaxDepth: d.Cap, Worktree: d.Worktree,
			Conversation: conversationOf(row), WaitingMessages: len(tx.Pending(row.ID)),
			Capabilities: d.Capabilities, Pending: openQuestions(tx, row.ID),
		}
		if row.ResultSeq != 0 {
			detail.Result = new(latestResult(tx, row))
		}
		return nil
	})
	return detail, err
}

func (c *Caller) unread(tx *store.Tx) map[string]bool {
	unread := map[string]bool{}
	for _, m := range tx.Pending(c.id) {
		unread[m.Sender] = unread[m.Sender] || m.Kind == kindNotice
	}
	return unread
}

func summarize(tx *store.Tx, row *store.Child) (Child, descriptor) {
	child := Child{
		ID: row.ID, Depth: row.Depth, Provider: row.Provider, Mode: Mode(row.Mode), Label: row.Label, State: Settled,
		StopReason: StopReason(row.StopReason), Workspace: row.Workspace, Created: time.UnixMilli(row.CreatedMs).UTC(), DurationMs: row.SpentMs,
		Updated: time.UnixMilli(row.SinceMs).UTC(), Usage: usageOf(row), Archived: row.Archived,
	}
	if row.Parent != row.Root {
		child.Parent = row.Parent
	} else if host, ok := strings.CutPrefix(row.Root, string(roleHost)+":"); ok {
		child.Host = strings.TrimSuffix(host, ":"+row.RootDir)
	}
	if row.Phase != phaseSettled {
		child.State, child.DurationMs = Running, row.SpentMs+max(0, nowMs()-row.SinceMs)
	}
	if row.Blocked || row.Phase == phaseIdle && (child.Mode == ChatMode || len(tx.LiveUnder(row.ID)) > 0) {
		child.State = Waiting
	}
	if row.Phase == phaseRunning {
		child.Questions = len(tx.OpenQuestions(row.ID))
		if stored := tx.LastEvent(row.ID, row.TurnSeq, string(EventToolCall), string(EventProgress)); stored != nil {
			child.Activity = decodeEvent(stored).activity()
		}
	}
	d, err := descriptorOf(row)
	if err != nil {
		child.Diagnostic = err.Error()
	} else if d.Worktree != nil {
		child.Origin = d.Worktree.Origin
	}
	return child, d
}

func (e Event) activity() string {
	if e.Tool == nil {
		return oneLine(e.Text)
	}
	return oneLine(cmp.Or(e.Tool.Title, e.Tool.Name))
}
