package admit

import (
	"cmp"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
)

// projectDir returns the directory whose project a request belongs to. For work in a
// child's worktree that is in the user's checkout, which the child cannot write.
func (d *Desk) projectDir(caller policy.Caller, request task.Request) (string, error) {
	dir := request.Workspace
	if dir == "" && request.Fork != "" {
		source, err := d.Ledger.As(caller).ForkSource(request.Fork)
		if err != nil {
			return "", err
		}
		dir = source.Workspace
	}
	if d.Trees.Home.TreeOwner(dir) == "" { // A worktree's files may have been put away.
		var err error
		if dir, err = workspace.Resolve(caller.Workspace, dir); err != nil {
			return "", err
		}
	}
	original, err := d.Trees.Original(dir)
	return cmp.Or(original, dir), err
}
