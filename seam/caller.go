package seam

import (
	"crypto/rand"
	"encoding/hex"
	"path/filepath"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

type role string

const (
	rolePerson role = "person"
	roleHost   role = "host"
	roleChild  role = "child"
)

// A Caller is someone who delegates. What it may do to a child depends on who
// it is: a person may address any child, and an agent only its descendants.
// Wherever a method takes an id, a unique prefix of it will do.
type Caller struct {
	service   *Service
	role      role
	id        string // a child's id, or a root's name
	workspace string
}

// Person returns the root for a person, or a program acting for one, working in
// the given directory.
func (s *Service) Person(workspace string) *Caller {
	return s.root(rolePerson, string(rolePerson), workspace)
}

// Host returns the root for an outside agent, such as an MCP host. The same name
// and workspace give the same root in any process.
func (s *Service) Host(name, workspace string) *Caller {
	return s.root(roleHost, "host:"+name, workspace)
}

func (s *Service) root(role role, name, workspace string) *Caller {
	// A workspace that does not exist is refused at the first start.
	if absolute, err := filepath.Abs(workspace); err == nil {
		workspace = absolute
	}
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	if s.inside != nil {
		return &Caller{service: s, role: roleChild, id: s.inside.Child, workspace: workspace}
	}
	return &Caller{service: s, role: role, id: name + ":" + workspace, workspace: workspace}
}

func isPerson(id string) bool { return strings.HasPrefix(id, string(rolePerson)+":") }

// Workspace returns the real path of the caller's working directory.
func (c *Caller) Workspace() string { return c.workspace }

// address returns the child that id names, if the caller may see it.
func (c *Caller) address(tx *store.Tx, id string) (*store.Child, error) {
	child, err := resolve(tx, id)
	if err != nil || c.role == rolePerson {
		return child, err
	}
	for ancestor := child; ancestor != nil; ancestor = tx.Child(ancestor.Parent) {
		if ancestor.Parent == c.id {
			return child, nil
		}
	}
	return nil, Errorf(CodeUnauthorized, "%s is not one of your descendants; list your children for their ids", child.ID)
}

// view reads the child that id names, if the caller may see it.
func (c *Caller) view(id string, read func(*store.Tx, *store.Child) error) error {
	return c.service.db.View(c.addressing(id, read))
}

// update is view for a change.
func (c *Caller) update(id string, change func(*store.Tx, *store.Child) error) error {
	return c.service.db.Update(c.addressing(id, change))
}

func (c *Caller) addressing(id string, work func(*store.Tx, *store.Child) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		child, err := c.address(tx, id)
		if err != nil {
			return err
		}
		return work(tx, child)
	}
}

func (c *Caller) lookUp(id string) (child *store.Child, err error) {
	err = c.view(id, func(_ *store.Tx, found *store.Child) error { child = found; return nil })
	return child, err
}

func (c *Caller) mustBePerson(to string) error {
	if c.role != rolePerson {
		return Errorf(CodeUnauthorized, "only a person may %s; ask the user to", to)
	}
	return nil
}

func resolve(tx *store.Tx, prefix string) (*store.Child, error) {
	switch found := tx.ByPrefix(prefix, 2); {
	case len(found) == 0 || prefix == "":
		return nil, notFound(prefix)
	case len(found) > 1:
		return nil, Errorf(CodeInvalidRequest, "%q starts more than one id (%s, %s); give more of it", prefix, found[0].ID, found[1].ID)
	default:
		return found[0], nil
	}
}

// find returns the child with exactly this id, published or not.
func find(tx *store.Tx, id string) (*store.Child, error) {
	if child := tx.Child(id); child != nil {
		return child, nil
	}
	return nil, notFound(id)
}

// treeOf returns the child and then its descendants.
func treeOf(tx *store.Tx, top *store.Child) []*store.Child {
	return append([]*store.Child{top}, tx.Descendants(top.ID)...)
}

// topOf returns the child of a root that the given one is, or descends from.
func topOf(tx *store.Tx, child *store.Child) *store.Child {
	for parent := child; parent != nil; parent = tx.Child(parent.Parent) {
		child = parent
	}
	return child
}

func notFound(id string) error {
	return Errorf(CodeNotFound, "there is no child %q; list the children for their ids", id)
}

func newID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}
