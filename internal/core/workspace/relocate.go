package workspace

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Relocate mends the worktrees and their children's records, if the home is no longer
// where it was. What it cannot do it reports, and leaves for next time.
func (t *Trees) Relocate() {
	if seat, _ := os.ReadFile(t.Home.Seat()); string(seat) == t.Home.Real {
		return
	}
	entries, _ := os.ReadDir(t.Home.Trees())
	if len(entries) == 0 {
		return
	}
	done, err := t.Ledger.Relocate()
	if done && err == nil {
		for _, entry := range slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
			if worktree.InUse(t.Home.Tree(entry.Name())) {
				done = false
				continue
			}
			// One that was never finished is not found.
			if failed := t.with(entry.Name(), func(tree *worktree.Tree) error { return tree.Relocate(t.Home.Relocate) }); driver.CodeOf(failed) != driver.CodeNotFound {
				err = errors.Join(err, failed)
			}
		}
	}
	if err != nil {
		t.Say("The home may have moved, and its worktrees could not be mended: %v.", err)
	} else if done {
		_ = disk.ReplaceFile(t.Home.Seat(), []byte(t.Home.Real), 0o600) // Without it, this is only done again.
	}
}
