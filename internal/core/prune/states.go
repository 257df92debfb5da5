package prune

import (
	"errors"
	"os"

	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// freeStates deletes what runtimes have kept for children that are gone.
func freeStates(trees *workspace.Trees) (err error) {
	entries, _ := os.ReadDir(trees.Home.States()) // There may be none yet.
	for _, entry := range entries {
		if _, missing := trees.Ledger.Find(entry.Name()); driver.CodeOf(missing) == driver.CodeNotFound {
			err = errors.Join(err, disk.RemoveAll(trees.Home.State(entry.Name())))
		}
	}
	return err
}
