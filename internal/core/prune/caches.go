package prune

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// discarded starts the name of a cache that is being deleted.
const discarded = "discarded-"

// freeCaches deletes the build caches that no child has opened since cutoff, and counts them.
// A live child opened its own after it became live, so those stay too.
func freeCaches(ctx context.Context, trees *workspace.Trees, cutoff time.Time, dryRun bool) (freed int, err error) {
	if cutoff, err = trees.Ledger.BeforeAllLive(cutoff); err != nil {
		return 0, err
	}
	caches := trees.Home.BuildCaches()
	entries, _ := os.ReadDir(caches) // There may be none yet.
	for _, entry := range entries {
		if ctx.Err() != nil {
			return freed, ctx.Err()
		}
		info, gone := entry.Info()
		if gone != nil || !info.ModTime().Before(cutoff) && !strings.HasPrefix(entry.Name(), discarded) {
			continue
		}
		if freed++; !dryRun {
			err = errors.Join(err, discard(filepath.Join(caches, entry.Name())))
		}
	}
	return freed, err
}

// discard moves a cache aside first: a toolchain trusts whatever half of one it finds.
func discard(cache string) error {
	aside := filepath.Join(filepath.Dir(cache), discarded+task.NewID())
	if err := os.Rename(cache, aside); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return disk.RemoveAll(aside)
}
