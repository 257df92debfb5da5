package policy

import (
	"cmp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Bounds are what a person lets an agent have done through one door. Work that only
// reads is always within them.
type Bounds struct {
	// Permissions has the widest level for the children of each provider. For one that
	// enforces no level it is ProviderManaged, and for one that is left out, ReadOnly.
	Permissions map[string]driver.Permission `json:"permissions"`
	// Roots, unless empty, are the real paths of the only directories to write in.
	Roots []string `json:"roots,omitempty"`
	// Commands are the setup and verify commands that the person has chosen. Another is
	// the agent's own, and is refused for a child that could not run it itself.
	Commands []string `json:"commands,omitempty"`
}

func (b Bounds) allow(d task.Descriptor) error {
	widest, named := b.Permissions[d.Request.Provider]
	if widest = cmp.Or(widest, driver.ReadOnly); d.Permission == driver.ReadOnly {
		return nil
	}
	// No level can be asked of a provider that enforces none, so to name it is to allow it.
	if !d.Permission.Within(widest) && (d.Permission != driver.ProviderManaged || !named) {
		return refuse("a child of %s may have at most the permission %s here, and this one has %s; start one with less, perhaps as a fork, or have the user raise maxPermission",
			d.Request.Provider, widest, d.Permission)
	}
	return b.allowWriting(d.Origin())
}

func (b Bounds) allowWriting(dir string) error {
	if len(b.Roots) == 0 || slices.ContainsFunc(b.Roots, func(root string) bool { return paths.Inside(root, dir) }) {
		return nil
	}
	return refuse("an agent that writes must work inside %s, and %s is outside; choose a directory there, or use read-only", b.Roots[0], dir)
}

func (b Bounds) readOnly() bool {
	for _, widest := range b.Permissions {
		if cmp.Or(widest, driver.ReadOnly) != driver.ReadOnly {
			return false
		}
	}
	return true
}
