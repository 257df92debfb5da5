package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Remove deletes the trees that the named children head, and returns the ids of all their
// children. Where Run would spare one, Remove says why and deletes none. With force, it gives
// up waiting messages and unapplied work.
func Remove(ctx context.Context, caller policy.Caller, trees *workspace.Trees, named []string, force bool) ([]string, error) {
	if err := caller.MustBePerson("delete a child"); err != nil {
		return nil, err
	}
	looked := time.Now()
	tops, err := removable(caller, trees, named, force)
	if err != nil {
		return nil, err
	}
	deleted, err := trees.Ledger.DeleteTrees(tops, ledger.Sparing{After: looked, Undelivered: !force}, false)
	if len(deleted) > 0 {
		err = trees.Ledger.RemoveBackups()
		for _, id := range deleted {
			err = errors.Join(err, trees.Remove(id))
		}
		err = errors.Join(err, freeStates(trees), compact(ctx, trees))
	}
	if left := slices.DeleteFunc(tops, func(id string) bool { return slices.Contains(deleted, id) }); err == nil && len(left) > 0 {
		err = driver.Errorf(driver.CodeConflict, "the tree of %s has changed meanwhile, so it was not deleted; look at it, and try again", strings.Join(left, ", "))
	}
	return deleted, err
}

// removable returns the whole ids of the named children. It refuses all losses at once, so
// that whoever goes on to force has seen each.
func removable(caller policy.Caller, trees *workspace.Trees, named []string, force bool) (tops []string, _ error) {
	var losses []string
	for _, name := range named {
		ids, withMail, err := trees.Ledger.As(caller).SettledTree(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(tops, ids[0]) {
			continue
		}
		tops = append(tops, ids[0])
		for _, id := range ids {
			if trees.Has(id) && trees.InUse(id, "") {
				return nil, driver.Errorf(driver.CodeConflict, "a live child works in the worktree of %s; wait for it, or stop it first", id)
			}
			if !force && slices.Contains(withMail, id) {
				losses = append(losses, fmt.Sprintf("a message still waits for %s (resume it to deliver that)", id))
			}
			if !force && trees.Has(id) && trees.HoldsWork(id) {
				losses = append(losses, fmt.Sprintf("the worktree of %s holds unapplied work (apply it, or copy out its ignored files)", id))
			}
		}
	}
	if losses != nil {
		return nil, driver.Errorf(driver.CodeConflict, "%s; to delete all the same, ask again with the force option", strings.Join(losses, ", and "))
	}
	return tops, nil
}
