package admit

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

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
		if err := policy.MayRun(use, p.Descriptor, p.HasShell(), restrictions.MayForbid(command)); err != nil {
			return err
		}
	}
	return nil
}
