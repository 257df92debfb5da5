package policy

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// mayLendServers refuses a child with an MCP server that the caller lacks. A server
// runs outside every sandbox.
func (a Authority) mayLendServers(d task.Descriptor) error {
	own := a.Own()
	if driver.FullAccess.Within(own.Permission) && len(own.Request.MCPServers) == 0 {
		return nil
	}
	for _, name := range d.Request.MCPServers {
		if !slices.Contains(own.Request.MCPServers, name) {
			return refuse("you do not have the MCP server %q, so your child cannot have it; start one without", name)
		}
	}
	return nil
}
