package ledger

import "github.com/dsh-gateway/dsh-gateway/internal/core/store"

// Share lets any host read the tree that the child heads, or with false takes that back.
func (v View) Share(id string, shared bool) error {
	if err := v.caller.MustBePerson("share a child"); err != nil {
		return err
	}
	return v.write(id, func(tx *store.Tx, top *store.Child) error {
		if err := mustBeTop(tx, top); err != nil {
			return err
		}
		top.Shared = shared
		tx.Save(top)
		return nil
	})
}
