package conformance_test

import (
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/app/backends"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func TestSpawn(t *testing.T) { conformInProcess(t, config.KindSpawn) }

func TestFork(t *testing.T) {
	tier.All(t) // It shares its adapter with spawn.
	conformInProcess(t, config.KindFork)
}

// conformInProcess excuses only what the agent has no part for: a runtime's
// process, web tools and slash commands.
func conformInProcess(t *testing.T, kind string) {
	t.Helper()
	backend := backends.New(kind, backends.Scripted(config.Provider{Kind: kind}), backends.Place{})
	for _, result := range conformWith(t, backend, conformance.Options{Programs: scratchtest.Programs(t)}) {
		if result.Status == "skip" && !slices.Contains([]string{"failure-crash", "rollback", "filter-web", "slash-commands"}, result.Name) {
			t.Errorf("%s was skipped: %s", result.Name, result.Detail)
		}
	}
}
