package ledger

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Relocate mends the records of children in worktrees, after the home has moved. It
// changes nothing, and says so, if one of those children is live at the old place.
func (l *Ledger) Relocate() (done bool, err error) {
	stale := func(tx *store.Tx) (rows []*store.Child) {
		rows = slices.DeleteFunc(tx.InWorktrees(), func(row *store.Child) bool { return l.home.Relocate(row.Workspace) == row.Workspace })
		if done = !slices.ContainsFunc(rows, func(row *store.Child) bool { return row.Phase != store.Settled }); !done {
			return nil
		}
		return rows
	}
	needed := false
	if err := l.read(func(tx *store.Tx) error { needed = len(stale(tx)) > 0; return nil }); err != nil || !needed {
		return done, err
	}
	err = l.write(func(tx *store.Tx) error {
		for _, row := range stale(tx) {
			row.Workspace = l.home.Relocate(row.Workspace)
			if d, unreadable := descriptorOf(row); unreadable == nil {
				d.Request.Workspace = row.Workspace
				if tree := d.Worktree; tree != nil {
					tree.Path, tree.Checkout, tree.Origin = l.home.Relocate(tree.Path), l.home.Relocate(tree.Checkout), l.home.Relocate(tree.Origin)
				}
				row.Descriptor = d.Encode()
			}
			tx.Redescribe(row)
		}
		return nil
	})
	return done, err
}
