package admit

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Command plans a command that a workflow's run asks for, in the place of child. That is
// one of its children, or itself.
func (d *Desk) Command(ctx context.Context, run policy.Caller, child task.Child, command string) (*Admission, error) {
	if err := task.Validate(task.Request{Mode: task.OneShot, Verify: command}); err != nil {
		return nil, err
	}
	authority, err := d.Ledger.As(run).Authority()
	if err != nil {
		return nil, err
	}
	a, err := d.Resume(ctx, child)
	if err != nil {
		return nil, err
	}
	dir, err := d.projectDir(run, task.Request{Workspace: child.Workspace})
	if err != nil {
		return nil, err
	}
	if a.Plan.Permission = authority.CommandLevel(a.Plan.Descriptor); a.Plan.Permission == driver.ReadOnly {
		a.Plan.Request.Network = false
	}
	return a, d.checkCommand(authority, policy.Shell, command, dir, a)
}

// checkCommand has a command that a caller asks for judged, on each provider that could
// run the child. dir is the project's.
func (d *Desk) checkCommand(caller policy.Authority, use policy.Use, command, dir string, a *Admission) error {
	if !caller.Chooses(command) {
		return nil
	}
	for _, p := range a.Plans() {
		restrictions, err := rules.Read(driver.Spec{Workspace: dir, CallerDirs: p.CallerDirs, Env: plan.CallerEnv(p.Backend, d.Env)})
		if err != nil {
			return driver.Errorf(driver.CodeStartFailed, "%v", err)
		}
		// A run's agent file is not read for the run, and may take the shell away.
		hasShell := p.HasShell() && (p.Request.Mode != task.Workflow || p.Request.Agent == "")
		if err := policy.MayRun(use, p.Descriptor, hasShell, restrictions.MayForbid(command)); err != nil {
			return err
		}
	}
	return nil
}
