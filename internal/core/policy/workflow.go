package policy

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A workflow's run is a child whose descriptor holds its agents' defaults. So the rules
// for any child's children make those their ceiling too, and these add only what is left.

// IsWorkflow reports whether the caller is the run of a workflow.
func (a Authority) IsWorkflow() bool { return a.Self != nil && a.Self.Mode == task.Workflow }

// MayConduct judges who starts a workflow. A run waits for slots, so whoever holds one
// could be waiting for its own.
func (a Authority) MayConduct() error {
	if a.Self != nil && a.Self.Mode != task.ChatMode {
		return refuse("a child cannot run a workflow; delegate each task yourself, or ask the user to run it")
	}
	return nil
}

// Chooses is [Caller.Chooses], but for a run's verify command, which its caller chose.
func (a Authority) Chooses(command string) bool {
	return a.Caller.Chooses(command) && (!a.IsWorkflow() || command != a.Own().Request.Verify)
}

// keepsToWorktrees reports whether the caller is a run that is to leave its workspace as it is.
func (a Authority) keepsToWorktrees() bool { return a.IsWorkflow() && a.Own().Request.Worktree }

// CommandLevel returns the permission of a command that a run has run in the place of a
// child with this descriptor, or in its own.
func (a Authority) CommandLevel(d task.Descriptor) driver.Permission {
	if a.keepsToWorktrees() && d.Worktree == nil {
		return driver.ReadOnly
	}
	return d.Permission
}
