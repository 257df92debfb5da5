package plan

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// checkUserServers refuses a choice of the user's MCP servers that the provider would not honour.
func (p *Plan) checkUserServers(request task.Request, env []string) error {
	if len(request.MCPServers) == 0 || p.Description.UserServers {
		return nil
	}
	others := p.Settings.names(func(other Backend) bool { return Describe(other, env).UserServers })
	return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support mcpServers (providers that do: %s); leave that out, or choose another provider",
		request.Provider, others)
}
