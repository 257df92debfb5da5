package policy

import (
	"cmp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Ceiling is the most that a machine's user lets other machines have done on it. The
// zero value is none.
type Ceiling struct {
	Permission driver.Permission
	// Network lets sandboxed commands, and a setup, reach the network.
	Network bool
}

// IsNone reports whether it allows all that the user could do.
func (c Ceiling) IsNone() bool {
	return driver.FullAccess.Within(cmp.Or(c.Permission, driver.FullAccess))
}

// Trim returns those of the levels that are within it.
func (c Ceiling) Trim(levels []driver.Permission) []driver.Permission {
	return slices.DeleteFunc(slices.Clone(levels), func(level driver.Permission) bool { return !c.IsNone() && !level.Within(c.Permission) })
}

// An Ask is what another machine wants for a child.
type Ask struct {
	Permission driver.Permission
	Network    bool
	// Each of these can run something outside the sandbox.
	Variables, Servers bool
	Setup              bool
}

// Allow judges an Ask.
func (c Ceiling) Allow(a Ask) error {
	switch {
	case c.IsNone():
	case !a.Permission.Within(c.Permission):
		return refuse("the far side allows at most %s, and this child has %s; ask for less, or raise the ceiling there", c.Permission, a.Permission)
	case (a.Network || a.Setup) && !c.Network:
		return refuse("the far side allows no network, which a setup also has; leave those out, or allow the network in the ceiling there")
	case a.Setup && c.Permission == driver.ReadOnly:
		return refuse("the far side allows only reading, and a setup writes; leave it out")
	case a.Variables:
		return refuse("the far side has a ceiling, which a variable could lift; take env and passEnv out of this provider's row, and put them in the far one's")
	case a.Servers:
		return refuse("the far side has a ceiling, and MCP servers run outside it; leave them out")
	}
	return nil
}
