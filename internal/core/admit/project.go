package admit

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// projectDir returns the directory whose project a request belongs to. For work in a
// child's worktree that is in the user's checkout, which the child cannot write.
func (d *Desk) projectDir(caller policy.Caller, request task.Request) (string, error) {
	dir := request.Workspace
	if dir == "" && task.ForksChild(request.Fork) {
		source, err := d.Ledger.As(caller).ForkSource(request.Fork)
		if err != nil {
			return "", err
		}
		dir = source.Workspace
	}
	if resolved, err := workspace.Resolve(caller.Workspace, dir); err == nil {
		dir = resolved
	} else if dir = filepath.Clean(dir); d.Trees.Home.TreeOwner(dir) == "" { // A worktree's files may have been put away.
		return "", err
	}
	original, err := d.Trees.Original(dir)
	return cmp.Or(original, dir), err
}

// callerDirs returns where the agents above a child work. Their settings restrict the child
// too, or an agent could have one in another directory read what it may not.
func (d *Desk) callerDirs(child task.Child) (dirs []string, err error) {
	for child.Parent != child.Root {
		if child, err = d.Ledger.Find(child.Parent); err != nil {
			return nil, err
		}
		if child.Mode != task.Workflow { // It is no agent.
			dirs = append(dirs, child.Workspace)
		}
	}
	if !policy.IsPerson(child.Root) {
		dirs = append(dirs, child.RootDir)
	}
	for _, dir := range dirs {
		original, err := d.Trees.Original(dir)
		if err != nil && driver.CodeOf(err) != driver.CodeNotFound { // A host may have worked in a copy that is gone.
			return nil, err
		}
		dirs = append(dirs, cmp.Or(original, dir))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs), nil
}
