package seam

import (
	"cmp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Archive puts away the tree that the child heads, or with false brings it back.
// Nothing is deleted: the tree only leaves ScopeWorkspace, until any of it is
// resumed. A tree with live children is refused with CodeConflict. Only a person
// may archive.
func (c *Caller) Archive(id string, archived bool) error {
	if err := cmp.Or(c.mustBePerson("archive"), c.service.recoverAll()); err != nil {
		return err
	}
	return c.update(id, func(tx *store.Tx, top *store.Child) error {
		if top.Parent != top.Root {
			return Errorf(CodeInvalidRequest, "%s is only part of a tree; name its top, %s", top.ID, topOf(tx, top).ID)
		}
		var live []string
		for _, child := range treeOf(tx, top) {
			if child.Phase != phaseSettled {
				live = append(live, child.ID)
			}
		}
		if archived && live != nil {
			return Errorf(CodeConflict, "the tree is still at work (%s); wait for it, or stop it first", strings.Join(live, ", "))
		}
		shelve(tx, top, archived)
		return nil
	})
}

func shelve(tx *store.Tx, top *store.Child, archived bool) {
	for _, child := range treeOf(tx, top) {
		child.Archived = archived
		tx.Save(child)
	}
}
