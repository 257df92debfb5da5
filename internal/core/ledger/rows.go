package ledger

import (
	"encoding/json"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Find returns the child with exactly this id, published or not, whoever asks.
func (l *Ledger) Find(id string) (child task.Child, err error) {
	err = l.read(withRow(id, func(_ *store.Tx, row *store.Child) error { child = childOf(row); return nil }))
	return child, err
}

// Socket returns the path at which the owner of a live child takes orders.
func (l *Ledger) Socket(id string) (path string, err error) {
	err = l.read(withRow(id, func(_ *store.Tx, row *store.Child) error { path = l.home.Run(row.Activation).Socket(); return nil }))
	return path, err
}

// InUse reports whether a live child other than except works in dir. In doubt it says yes.
func (l *Ledger) InUse(dir, except string) (used bool) {
	err := l.read(func(tx *store.Tx) error {
		used = slices.ContainsFunc(tx.Live(), func(child *store.Child) bool { return child.ID != except && paths.Inside(dir, child.Workspace) })
		return nil
	})
	return used || err != nil
}

func childOf(row *store.Child) task.Child {
	child := task.Child{
		ID: row.ID, Parent: row.Parent, Root: row.Root, RootDir: row.RootDir, Pool: row.Pool, Depth: row.Depth, Key: row.Key, StartedIn: row.StartedIn,
		Provider: row.Provider, Mode: modeOf(row), Label: row.Label, Workspace: row.Workspace,
	}
	child.Descriptor, child.Unreadable = descriptorOf(row)
	return child
}

func rowOf(child task.Child) *store.Child {
	return &store.Child{
		ID: child.ID, Parent: child.Parent, Root: child.Root, RootDir: child.RootDir, Pool: child.Pool, Depth: child.Depth, Key: child.Key,
		Provider: child.Provider, Mode: string(child.Mode), Label: child.Label, Workspace: child.Workspace, Descriptor: child.Descriptor.Encode(),
		StartedIn: child.StartedIn, Listeners: child.StartedIn,
	}
}

func descriptorOf(row *store.Child) (task.Descriptor, error) {
	return task.Decode(row.ID, row.Descriptor)
}

func modeOf(row *store.Child) task.Mode { return task.Mode(row.Mode) }

// conversationOf returns nil if the child has none that can be read.
func conversationOf(child *store.Child) (conversation *driver.Conversation) {
	if json.Unmarshal([]byte(child.Conversation), &conversation) != nil {
		return nil
	}
	return conversation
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
	for child.Parent != child.Root {
		parent := tx.Child(child.Parent)
		if parent == nil {
			break
		}
		child = parent
	}
	return child
}

func notFound(id string) error {
	return driver.Errorf(driver.CodeNotFound, "there is no child %q; list the children for their ids", id)
}

func idsOf(children []*store.Child) []string {
	ids := make([]string, len(children))
	for i, child := range children {
		ids[i] = child.ID
	}
	return ids
}

func withRow(id string, work func(*store.Tx, *store.Child) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		row, err := find(tx, id)
		if err != nil {
			return err
		}
		return work(tx, row)
	}
}
