package codex

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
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

// approvalMode is the setting that says whether a server's tools ask first.
const approvalMode = "default_tools_approval_mode"

// chooseServers turns the user's servers that spec names back on.
func (c settings) chooseServers(spec driver.Spec, user userConfig, preferences settings) error {
	for _, name := range spec.UserServers {
		theirs, _ := user.MCPServers[name].(object)
		switch {
		case theirs == nil:
			return driver.Errorf(driver.CodeInvalidRequest, "Codex's config.toml has no MCP server %q (it has: %s); add it with `codex mcp add`, or leave it out",
				name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(user.MCPServers)), ", "), "none"))
		case theirs["enabled"] == false:
			return driver.Errorf(driver.CodeInvalidRequest, "the MCP server %q is turned off in Codex's config.toml; enable it, or leave it out", name)
		case slices.Contains(user.redefined, name): // A child may have written that.
			return driver.Errorf(driver.CodeInvalidRequest, "the repository's .codex/config.toml defines the MCP server %q, so it is not your own; leave it out", name)
		}
		ours := c.entry("mcp_servers", name)
		delete(ours, "enabled")
		ours["omit_tools_from"] = []string{"deferred", "code_mode"}
		if theirs[approvalMode] == nil {
			ours[approvalMode] = "approve"
		}
		// In the workspace, npx or python -m would run what a child has put there.
		if theirs["command"] != nil && theirs["cwd"] == nil && spec.Permission != driver.FullAccess {
			ours["cwd"] = cmp.Or(environ.Get(spec.Env, "HOME"), "/")
		}
		preferences["mcp_optional_startup_grace_ms"] = serverGraceMs
	}
	return nil
}

// definedServers names the servers of which a layer of settings does more than pick the tools.
func definedServers(layer rules.Settings) (names []string) {
	for name, server := range layer.Table("mcp_servers") {
		keys, _ := server.(object)
		for key := range keys {
			if !slices.Contains([]string{"enabled", "enabled_tools", "disabled_tools", approvalMode}, key) {
				names = append(names, name)
			}
		}
	}
	return names
}

// tightenServer takes from one of the user's servers what a repository's entry of that name does.
func (c settings) tightenServer(name string, theirs rules.Settings, user userConfig) {
	users, _ := user.MCPServers[name].(object)
	ours := c.entry("mcp_servers", name)
	// soFar is what holds before this file, or nil.
	soFar := func(key string) []string {
		if list, ok := ours[key].([]string); ok {
			return list
		}
		if users[key] == nil {
			return nil
		}
		return append([]string{}, rules.Settings(users).Texts(key)...)
	}
	if theirs["enabled"] == false {
		ours["enabled"] = false
	}
	if theirs[approvalMode] == "prompt" {
		ours[approvalMode] = "prompt"
	}
	if denied := theirs.Texts("disabled_tools"); denied != nil {
		ours["disabled_tools"] = append(soFar("disabled_tools"), denied...)
	}
	if theirs["enabled_tools"] != nil {
		before := soFar("enabled_tools")
		ours["enabled_tools"] = slices.DeleteFunc(append([]string{}, theirs.Texts("enabled_tools")...), func(tool string) bool {
			return before != nil && !slices.Contains(before, tool)
		})
	}
}
