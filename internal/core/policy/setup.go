package policy

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// SetupBounds returns what the setup of a child's worktree may do. It must write, and it
// usually fetches dependencies. But it runs the scripts in the copy, so it gets the
// network unasked only if a root started it, on files that are no other child's.
func SetupBounds(child task.Child, h home.Dir) (level driver.Permission, network bool) {
	d := child.Descriptor
	if d.Permission == driver.FullAccess {
		return driver.FullAccess, true
	}
	pristine := child.ForRoot && !task.ForksChild(d.Request.Fork) && h.TreeOwner(d.Origin()) == ""
	return driver.WorkspaceWrite, d.Request.Network || pristine
}
