package seam

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
)

// A Caller is someone who delegates. What it may do to a child depends on who
// it is: a person may address any child, and an agent only its descendants.
// Wherever a method takes an id, a unique prefix of it will do.
type Caller struct {
	service *Service
	who     policy.Caller
	innerCaller
}

type innerCaller = inner.Part[inner.Caller]

func (s *Service) as(who policy.Caller) *Caller {
	c := &Caller{service: s, who: who}
	*inner.Of(c) = inner.NewCaller(who, s.desk.Ledger, s.owner)
	return c
}

// Person returns the root for a person, or a program acting for one, working in
// the given directory.
func (s *Service) Person(workspace string) *Caller {
	return s.root(policy.Person, "", workspace)
}

// Host returns the root for an outside agent, such as an MCP host. The same name
// and workspace give the same root in any process.
func (s *Service) Host(name, workspace string) *Caller {
	return s.root(policy.Host, name, workspace)
}

func (s *Service) root(role policy.Role, name, workspace string) *Caller {
	// A workspace that does not exist is refused at the first start.
	if absolute, err := filepath.Abs(workspace); err == nil {
		workspace = absolute
	}
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	if s.inside != "" {
		return s.as(policy.Caller{Role: policy.Child, ID: s.inside, Workspace: workspace})
	}
	return s.as(policy.Root(role, name, workspace))
}

// Within returns the same caller, held also to the bounds whenever it starts, sends to
// or resumes a child, or applies a change. It is for a door that lets a model delegate.
func (c *Caller) Within(bounds Bounds) *Caller {
	who := c.who
	who.Bounds = append(slices.Clip(who.Bounds), bounds)
	return c.service.as(who)
}

// In returns the same root as it acts in a conversation of a host, such as "codex:THREAD".
// That is the one that the Fork "host" stands for. call is the host's id for the tool call
// in flight, if that is known. Of a Host's conversations, only those that gave a child its
// work get its mail. Inside a child, In changes nothing.
func (c *Caller) In(conversation, call string) *Caller {
	who := c.who
	if who.Role != policy.Child {
		who.Conversation, who.Call = strings.Join(strings.Fields(conversation), "_"), call
	}
	return c.service.as(who)
}

// Workspace returns the real path of the caller's working directory.
func (c *Caller) Workspace() string {
	return c.who.Workspace
}

func (c *Caller) view() ledger.View { return c.service.desk.Ledger.As(c.who) }
