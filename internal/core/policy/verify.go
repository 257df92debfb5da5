package policy

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ChoosesVerify reports whether a verify command is an agent's own choice, and no person's.
func (c Caller) ChoosesVerify(command string) bool {
	if c.Bounds == nil {
		return command != "" && c.Role != Person
	}
	return command != "" && slices.ContainsFunc(c.Bounds, func(b Bounds) bool { return b.Verify != command })
}

// MayVerify judges such a command, which must be one that the child could run itself.
// rule, unless empty, is one in the settings that may forbid it.
func MayVerify(d task.Descriptor, hasShell bool, rule string) error {
	const remedy = "so you cannot give it a verify command; leave that out"
	switch {
	case !hasShell:
		return refuse("this child may not run commands, %s", remedy)
	case d.Reviewed:
		return refuse("each command of this child's must pass auto review, %s", remedy)
	case d.Permission == driver.ProviderManaged:
		return refuse("only its provider knows what this child may run, %s", remedy)
	case rule != "":
		return refuse("the verify command may be held back by %s; give another, or leave it out", rule)
	}
	return nil
}
