package policy

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// MayVerify judges the verify command that a caller asks for. One that is an agent's own
// choice must be a command that the child could run itself. hasShell says whether the
// child's filter leaves it a shell.
func (a Authority) MayVerify(command string, d task.Descriptor, hasShell bool) error {
	const remedy = "so you cannot give it a verify command; leave that out"
	switch {
	case command == "", a.Role == Person && a.Bounds == nil:
	case a.Bounds != nil && !slices.ContainsFunc(a.Bounds, func(b Bounds) bool { return b.Verify != command }):
	case !hasShell:
		return refuse("this child may not run commands, %s", remedy)
	case d.Reviewed:
		return refuse("each command of this child's must pass auto review, %s", remedy)
	case d.Permission == driver.ProviderManaged:
		return refuse("only its provider knows what this child may run, %s", remedy)
	}
	return nil
}
