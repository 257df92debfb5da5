package policy

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Chooses reports whether a setup or verify command is an agent's own choice, and no person's.
func (c Caller) Chooses(command string) bool {
	if len(c.Bounds) == 0 {
		return command != "" && c.Role != Person
	}
	return command != "" && slices.ContainsFunc(c.Bounds, func(b Bounds) bool { return !slices.Contains(b.Commands, command) })
}

// Claiming returns a child with the bounds that a process inside it names. They can only
// narrow it, as that process cannot speak for a person.
func (c Caller) Claiming(claimed []Bounds) Caller {
	c.Bounds = slices.Clone(claimed)
	for i := range c.Bounds {
		c.Bounds[i].Commands = nil
	}
	return c
}

// A Use is what a command is for.
type Use string

// The uses.
const (
	Setup  Use = "setup"
	Verify Use = "verify"
	// Shell is a command that a workflow's script runs.
	Shell Use = "shell"
)

// MayRun judges a command that an agent has chosen, which must be one that the child could
// run itself. rule, unless empty, is one in the settings that may forbid it.
func MayRun(use Use, d task.Descriptor, hasShell bool, rule string) error {
	var why string
	switch {
	case !hasShell:
		why = "this child may not run commands"
	case d.Reviewed:
		why = "each command of this child's must pass auto review"
	case d.Permission == driver.ProviderManaged:
		why = "only its provider knows what this child may run"
	case d.Permission == driver.ReadOnly && use == Setup:
		why = "a setup writes, and this child only reads"
	case rule != "":
		return refuse("the %s command may be held back by %s; give another, or leave it out", use, rule)
	default:
		return nil
	}
	return refuse("%s, so you cannot give it a %s command; leave that out", why, use)
}
