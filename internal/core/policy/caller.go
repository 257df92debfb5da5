// Package policy answers one question: may this caller do that? It is the only
// place that authorizes, whatever the door.
//
// Its functions are pure. Whoever calls them supplies the facts as they are now, so
// a permission that has been narrowed since a child was started counts as narrowed.
package policy

import (
	"crypto/subtle"
	"iter"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Role is a kind of caller.
type Role string

// The roles. A person and a host are roots; a chat acts as a child.
const (
	Person Role = "person"
	Host   Role = "host"
	Child  Role = "child"
)

// A Caller is someone who delegates.
type Caller struct {
	Role Role `json:"role"`
	// ID is a child's id, or a root's name.
	ID        string `json:"caller"`
	Workspace string `json:"workspace"`
	// Conversation is that of a host in which a root acts, as in "codex:THREAD", and
	// Call is the host's id for the tool call in flight there. Either may be unknown.
	Conversation string `json:"conversation,omitempty"`
	Call         string `json:"call,omitempty"`
	// Bounds must all allow what the caller does.
	Bounds []Bounds `json:"bounds,omitempty"`
}

// Root returns the caller with this role that works in workspace. Only a host has a name.
func Root(role Role, name, workspace string) Caller {
	id := string(role) + ":"
	if role == Host {
		id += name + ":"
	}
	return Caller{Role: role, ID: id + workspace, Workspace: workspace}
}

// IsPerson reports whether id is that of a person's root.
func IsPerson(id string) bool { return strings.HasPrefix(id, string(Person)+":") }

// HostName returns the name of the host whose root has this id and workspace, or "".
func HostName(id, workspace string) string {
	if name, ok := strings.CutPrefix(id, string(Host)+":"); ok {
		return strings.TrimSuffix(name, ":"+workspace)
	}
	return ""
}

// MustBePerson refuses an agent what only a person may do.
func (c Caller) MustBePerson(to string) error {
	if c.Role != Person {
		return refuse("only a person may %s; ask the user to", to)
	}
	return nil
}

// MustBeKnown refuses a caller from another process whose role this one does not know.
// It would pass for a root that nothing bounds.
func (c Caller) MustBeKnown() error {
	if c.Role != Person && c.Role != Host && c.Role != Child {
		return refuse("this gateway knows no caller of the kind %q; upgrade it", c.Role)
	}
	return nil
}

// SeesAll reports whether the caller may address children other than its descendants.
func (c Caller) SeesAll() bool { return c.Role == Person }

// Listener returns the conversation that is to hear from the children that the caller gives
// work. A person hears in any shell, so only a host has one.
func (c Caller) Listener() string {
	if c.Role != Host {
		return ""
	}
	return c.Conversation
}

// MayRead judges any look at a child. A fork is such a look. shared says that a person has
// opened the child's tree to hosts, and above is as for MayAddress.
func (c Caller) MayRead(child string, shared bool, above iter.Seq[string]) error {
	switch err := c.MayAddress(child, above); {
	case err == nil || c.Role != Host:
		return err
	case !shared:
		return refuse("%s is not one of your descendants; list your children for their ids, or ask the user to share it with you", child)
	}
	return nil
}

// MayRecall judges a fork of a host's conversation.
func (c Caller) MayRecall(conversation string) error {
	switch {
	case c.Role == Child:
		return refuse("a child cannot hand over a host's conversation; fork one of your own children, or put what is needed in the prompt")
	case c.Role == Host && conversation != c.Conversation:
		return refuse("%s is not the conversation that you are in; fork %q for that one, or ask the user to start the child", conversation, task.ForkHost)
	}
	return nil
}

// MayAddress judges an order to a child, or any other change to it.
// above yields the child's parent, then that one's, and so on.
func (c Caller) MayAddress(child string, above iter.Seq[string]) error {
	if c.SeesAll() {
		return nil
	}
	for id := range above {
		if id == c.ID {
			return nil
		}
	}
	return refuse("%s is not one of your descendants; list your children for their ids", child)
}

// MayReport judges a message to the caller's parent. mode is the caller's own.
func (c Caller) MayReport(mode task.Mode) error {
	switch {
	case c.Role != Child:
		return refuse("you have no parent; name one of your children")
	case mode != task.Continuable:
		return refuse("only a continuable child can send to its parent; put it in your answer")
	}
	return nil
}

// NoWaitForParent is the refusal of a wait for an answer to a report.
func NoWaitForParent() error {
	return refuse("you cannot wait for your parent; send without wait, and end your turn if you need its reply")
}

// MayActAsUser refuses, in a gateway that was started inside a child, what needs the
// user's own standing. inside is that child's id, or "".
func MayActAsUser(inside, to, remedy string) error {
	if inside != "" {
		return refuse("this gateway was started inside child %s, which cannot %s; %s", inside, to, remedy)
	}
	return nil
}

// MayTrust refuses an agent a change to what the user trusts. inside is as above, and
// session names a variable by which another product marks its model's commands, or is "".
func MayTrust(inside, session string) error { return byHand(inside, session, "give or revoke trust") }

// MayApprove is MayTrust for allowing what a child has asked for.
func MayApprove(inside, session string) error { return byHand(inside, session, "approve") }

// MayShare is MayTrust for opening a child to hosts.
func MayShare(inside, session string) error { return byHand(inside, session, "share a child") }

// MayForkAnother is MayTrust for a fork of a conversation other than the one whose shell this is.
func MayForkAnother(session string) error { return byHand("", session, "fork another conversation") }

func byHand(inside, session, to string) error {
	const remedy = "ask the user to run this in a terminal of their own"
	if inside == "" && session != "" {
		return refuse("only a person may %s, and %s shows that this runs in an agent's session; %s", to, session, remedy)
	}
	return MayActAsUser(inside, to, remedy)
}

// Authenticate judges the claim of a process to be inside the child whose token is secret.
func Authenticate(child, secret, claimed string) error {
	if subtle.ConstantTimeCompare([]byte(claimed), []byte(secret)) == 0 {
		return refuse("this gateway is not inside the live child %s; start it from a clean environment", child)
	}
	return nil
}

// CutOff is the refusal of a gateway inside a child that cannot reach the store or
// the child's owner, and so cannot be held to anything.
func CutOff(child string) error {
	return refuse("this gateway was started inside child %s and cannot reach its owner, as in a sandbox. "+
		"Delegate with the subagent tools that you were given; if you have none, you are at the limit of depth and must do the work yourself", child)
}

// Closed is the refusal of new work at or below a child that is being stopped.
func Closed(child string) error {
	return refuse("%s is being stopped, and takes no new work at or below it; try again once it has settled", child)
}

func refuse(format string, args ...any) error {
	return driver.Errorf(driver.CodeUnauthorized, format, args...)
}
