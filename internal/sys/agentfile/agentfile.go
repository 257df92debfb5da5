// Package agentfile finds and reads the files in which people define agents for Claude
// Code and Codex, and gives both formats one shape. It takes from a file only what
// instructs or restricts, so a repository's files need no trust.
package agentfile

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The kinds of provider that have a format.
const (
	claudeCode = "claude-code"
	codex      = "codex"
)

// An Agent is a role for a child.
type Agent struct {
	Name string
	// Kind is that of the providers whose names the model, the effort and the tools use.
	// It is empty for a built-in agent.
	Kind string

	Persona, Model, Effort string
	// Allow, unless it is nil, lists the only tools that are left. Deny removes tools.
	Allow, Deny []Tool
	// Permission, unless empty, is the level that the file asks for.
	Permission driver.Permission
	// Leaf is set for an agent that may not delegate.
	Leaf bool
	// Worktree is set for an agent that is to make its changes in a copy.
	Worktree           bool
	NoInstructionFiles bool

	// LeftOut names what the file says and no child gets.
	LeftOut []string
}

// A Tool is a native tool of the agent's Kind or, without a name, a whole group.
type Tool struct {
	Name  string
	Group driver.ToolGroup
}

// Allows reports whether the agent has a tool of a provider of this kind. The tools of
// another kind than its own go by their groups.
func (a *Agent) Allows(kind string, tool Tool) bool {
	covers := func(listed Tool) bool {
		if kind == a.Kind && listed.Name != "" {
			return listed.Name == tool.Name
		}
		return listed.Group == tool.Group
	}
	return (a.Allow == nil || slices.ContainsFunc(a.Allow, covers)) && !slices.ContainsFunc(a.Deny, covers)
}

// Splits returns the groups that another kind of provider gets more or less of than the agent's own.
func (a *Agent) Splits() (groups []driver.ToolGroup) {
	for _, tool := range claudeTools {
		if tool.Name != "NotebookEdit" && a.Allows(a.Kind, tool) != a.Allows("", tool) { // No other kind has that one.
			groups = append(groups, tool.Group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// EffortSuits reports whether a provider of this kind knows the agent's effort by that name.
func (a *Agent) EffortSuits(kind string) bool {
	shared := []string{"low", "high"}
	if kind == claudeCode || kind == codex {
		shared = append(shared, "medium", "xhigh")
	}
	return kind == a.Kind || slices.Contains(shared, a.Effort)
}

// builtIn stand in for the agents that Claude Code has without a file.
var builtIn = []Agent{
	{Name: "general-purpose"},
	{
		Name: "Explore", Permission: driver.ReadOnly, Leaf: true,
		Persona: "You find things out about a codebase, and change nothing. Search widely, read what matters, and report what you found with its paths and lines.",
	},
	{
		Name: "Plan", Permission: driver.ReadOnly, Leaf: true,
		Persona: "You plan a change to a codebase, and do not make it. Read the code first. Answer with the steps in order, the files that each one touches, and the risks.",
	},
}
