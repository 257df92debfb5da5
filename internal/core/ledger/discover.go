package ledger

import (
	"cmp"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// List returns children in the order of their creation. It wakes none of them.
func (v View) List(scope Scope) ([]Child, error) {
	var listed []Child
	err := v.ledger.read(func(tx *store.Tx) error {
		var rows []*store.Child
		switch {
		case scope == ScopeChildren:
			rows = tx.Under(v.caller.ID)
		case scope != ScopeDescendants && !scope.ofDirectories():
			return driver.Errorf(driver.CodeInvalidRequest, "there is no scope %q; use children or descendants", scope)
		case scope == ScopeDescendants || !v.caller.SeesAll():
			rows = tx.Descendants(v.caller.ID)
		case scope == ScopeAll:
			rows = tx.All()
		default:
			rows = tx.InArea(v.area(scope))
		}
		listed = v.summarizeAll(tx, rows)
		return nil
	})
	return listed, err
}

func (s Scope) ofDirectories() bool { return s == ScopeWorkspace || s == ScopeBelow || s == ScopeAll }

// area returns the directories of a scope that has some.
func (v View) area(scope Scope) store.Area {
	if scope == ScopeAll {
		return store.Area{Dir: "/", Below: true}
	}
	return store.Area{Dir: v.caller.Workspace, Below: scope == ScopeBelow}
}

func (v View) summarizeAll(tx *store.Tx, rows []*store.Child) []Child {
	listed, unread := make([]Child, 0, len(rows)), v.unread(tx)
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
func (v View) Get(id string) (detail Detail, err error) {
	err = v.read(id, func(tx *store.Tx, row *store.Child) error { detail = v.detail(tx, row); return nil })
	return detail, err
}

func (v View) detail(tx *store.Tx, row *store.Child) Detail {
	child, d := summarize(tx, row)
	child.Unread = v.unread(tx)[row.ID]
	detail := Detail{
		Child: child, Request: d.Request, Permission: d.Permission, MaxDepth: d.Cap, Worktree: d.Worktree,
		Conversation: conversationOf(row), WaitingMessages: len(tx.Pending(row.ID)),
		Capabilities: d.Capabilities, Pending: openQuestions(tx, row.ID),
	}
	if row.ResultSeq != 0 {
		detail.Result = new(latestResult(tx, row))
	}
	return detail
}

func (v View) unread(tx *store.Tx) map[string]bool {
	unread := map[string]bool{}
	for _, m := range tx.PendingIn(v.caller.ID, v.listener()) {
		unread[m.Sender] = unread[m.Sender] || m.Kind == kindNotice
	}
	return unread
}

func summarize(tx *store.Tx, row *store.Child) (Child, task.Descriptor) {
	child := Child{
		ID: row.ID, Depth: row.Depth, Provider: row.Provider, Mode: modeOf(row), Label: row.Label, Key: row.Key, State: Settled,
		StopReason: driver.StopReason(row.StopReason), Workspace: row.Workspace, Created: time.UnixMilli(row.CreatedMs).UTC(), DurationMs: row.SpentMs,
		Updated: time.UnixMilli(row.SinceMs).UTC(), Usage: usageOf(row), Archived: row.Archived, HostConversation: row.StartedIn, Shared: row.Shared,
	}
	if row.Parent != row.Root {
		child.Parent = row.Parent
	} else {
		child.Host = policy.HostName(row.Root, row.RootDir)
	}
	if child.StopReason == driver.Errored {
		child.Failure = latestResult(tx, row).Failure
	}
	if conversation := conversationOf(row); conversation != nil {
		child.Machine = conversation.Machine
	}
	if row.Phase != store.Settled {
		child.State, child.DurationMs = Running, row.SpentMs+max(0, nowMs()-row.SinceMs)
	}
	if row.Blocked || row.Phase == store.Idle && (child.Mode == task.ChatMode || len(tx.LiveUnder(row.ID)) > 0) {
		child.State = Waiting
	}
	if row.Phase == store.Running {
		child.Questions = len(tx.OpenQuestions(row.ID))
		if stored := tx.LastEvent(row.ID, row.TurnSeq, string(driver.EventToolCall), string(driver.EventProgress)); stored != nil {
			last := decodeEvent(stored)
			child.Activity, child.Unreachable = activityOf(last), last.Type == driver.EventProgress && last.ID == driver.Unreachable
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

func activityOf(e driver.Event) string {
	if e.Tool == nil {
		return text.OneLine(e.Text)
	}
	return text.OneLine(cmp.Or(e.Tool.Title, e.Tool.Name))
}
