package codex

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
)

const versionPatience = 5 * time.Second

// blameVersion adds the version and the remedy to the failure of a Codex that
// is older than the pinned one. Such a Codex may not get as far as the handshake.
func blameVersion(ctx context.Context, launch launcher, failure error) error {
	if ctx.Err() != nil {
		return failure
	}
	process, err := launch("--version")
	if err != nil {
		return failure
	}
	ctx, cancel := context.WithTimeout(ctx, versionPatience)
	defer cancel()
	stop := func() { _ = process.Close() } // A failure shows in the read.
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	var found string
	if _, err := fmt.Fscanf(process, "codex-cli %s", &found); err != nil || slices.Compare(numbers(found), numbers(runtimes.Codex.Version)) >= 0 {
		return failure
	}
	return fmt.Errorf("this is Codex %s, and the gateway is tested with %s; update it, or take it off PATH and out of "+
		"the provider's command to use the pinned one. It failed with: %w", found, runtimes.Codex.Version, failure)
}

func numbers(version string) []int {
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch) // What is missing counts as 0.
	return []int{major, minor, patch}
}
