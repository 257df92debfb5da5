package ledger

import (
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Archive puts away the tree that the child heads, or with false brings it back.
func (v View) Archive(id string, archived bool) error {
	if err := v.caller.MustBePerson("archive"); err != nil {
		return err
	}
	return v.write(id, func(tx *store.Tx, top *store.Child) error {
		if top.Parent != top.Root {
			return driver.Errorf(driver.CodeInvalidRequest, "%s is only part of a tree; name its top, %s", top.ID, topOf(tx, top).ID)
		}
		var live []string
		for _, child := range treeOf(tx, top) {
			if child.Phase != store.Settled {
				live = append(live, child.ID)
			}
		}
		if archived && live != nil {
			return driver.Errorf(driver.CodeConflict, "the tree is still at work (%s); wait for it, or stop it first", strings.Join(live, ", "))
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
