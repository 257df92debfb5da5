package ledger

import (
	"slices"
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
		err := mustBeTop(tx, top)
		if err == nil && archived {
			err = mustBeSettled(tx, top)
		}
		if err == nil {
			shelve(tx, top, archived)
		}
		return err
	})
}

func mustBeTop(tx *store.Tx, child *store.Child) error {
	if child.Parent != child.Root {
		return driver.Errorf(driver.CodeInvalidRequest, "%s is only part of a tree; name its top, %s", child.ID, topOf(tx, child).ID)
	}
	return nil
}

func mustBeSettled(tx *store.Tx, top *store.Child) error {
	if live := slices.DeleteFunc(treeOf(tx, top), func(c *store.Child) bool { return c.Phase == store.Settled }); len(live) > 0 {
		return driver.Errorf(driver.CodeConflict, "the tree is still at work (%s); wait for it, or stop it first", strings.Join(idsOf(live), ", "))
	}
	return nil
}

func shelve(tx *store.Tx, top *store.Child, archived bool) {
	for _, child := range treeOf(tx, top) {
		child.Archived = archived
		tx.Save(child)
	}
}
