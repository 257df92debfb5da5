package acp

import (
	"path/filepath"
	"slices"
	"strings"
)

// names are those by which an agent may call its files.
type names struct {
	// stated are the row's stateNames, and guessed come from the command.
	stated, guessed []string
}

// launchers are the words of a command that come before the agent's name.
var launchers = []string{"node", "npx", "bun", "bunx", "deno", "uv", "uvx", "pipx", "python", "python3", "java", "env", "sh", "bash", "run"}

// commonStems belong to other tools, even if an agent's name begins with one.
var commonStems = []string{"git", "package", "cargo", "docker"}

// namesOf guesses one from each command: "npx -y @acme/my-agent@2 serve" gives "my-agent".
func namesOf(stated []string, commands ...[]string) names {
	found := names{stated: stated}
	for _, command := range commands {
		for _, word := range command {
			name, _, _ := strings.Cut(stem(word), "@")
			if name != "" && word[0] != '-' && !isAssignment(word) && !slices.Contains(launchers, name) {
				found.guessed = append(found.guessed, name)
				break
			}
		}
	}
	return found
}

func isAssignment(word string) bool {
	variable, _, found := strings.Cut(word, "=")
	return found && !strings.Contains(variable, "/")
}

// match reports whether a file in the user's home is named after the agent, as
// .claude.json is after claude-agent-acp.
func (n names) match(path string) bool {
	if slices.Contains(n.stated, filepath.Base(path)) {
		return true
	}
	begins := func(name string) bool { return strings.HasPrefix(name+"-", stem(path)+"-") }
	return !slices.Contains(commonStems, stem(path)) && slices.ContainsFunc(n.guessed, begins)
}

// matchInProject is wider, as an agent with ~/.config/acme reads a project's .acme or acme.json.
func (n names) matchInProject(path string) bool {
	return n.match(path) || stem(path) == "mcp" || slices.ContainsFunc(n.stated, func(name string) bool { return stem(name) == stem(path) })
}

func stem(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(filepath.Base(path)), "."), ".")
	return name
}
