package codex

import (
	"regexp"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// serverGraceMs is how long a turn waits for an MCP server that is still starting.
const serverGraceMs = 30_000

var notInServerName = regexp.MustCompile(`[^\w-]`)

// addServers gives the thread the MCP servers that a person has asked for.
func (c settings) addServers(wanted []driver.MCPServer, user userConfig) {
	if len(wanted) == 0 {
		return
	}
	servers, ok := c["mcp_servers"].(object)
	if !ok {
		servers = object{}
	}
	for _, server := range wanted {
		// Codex would merge two entries of one name, key by key.
		name := notInServerName.ReplaceAllString(server.Name, "_")
		for user.MCPServers[name] != nil || servers[name] != nil {
			name += "-session"
		}
		servers[name] = serverEntry(server)
	}
	c["mcp_servers"], c["mcp_optional_startup_grace_ms"] = servers, serverGraceMs
}

func serverEntry(server driver.MCPServer) object {
	// A model hears of a deferred tool only if it searches for one.
	entry := object{"default_tools_approval_mode": "approve", "omit_tools_from": []string{"deferred", "code_mode"}}
	if len(server.Command) > 0 {
		entry["command"], entry["args"] = server.Command[0], server.Command[1:]
	} else {
		entry["url"] = server.URL
	}
	if len(server.Env) > 0 {
		entry["env"] = server.Env
	}
	if len(server.Headers) > 0 {
		entry["http_headers"] = server.Headers
	}
	return entry
}
