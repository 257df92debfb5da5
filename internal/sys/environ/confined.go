package environ

import "strings"

// confinedPrefix keeps a variable from taking effect. A runtime hands its environment
// to much that runs outside the sandbox, such as MCP servers and approved commands.
const confinedPrefix = "DSH_GATEWAY_CONFINED_"

// Confine returns an entry that sets a variable only for the commands inside a
// workspace-write sandbox.
func Confine(name, value string) string { return confinedPrefix + name + "=" + value }

// Confined returns the variables that env holds for those commands, by their true names.
func Confined(env []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range env {
		if setting, ok := strings.CutPrefix(entry, confinedPrefix); ok {
			name, value, _ := strings.Cut(setting, "=")
			variables[name] = value
		}
	}
	return variables
}
