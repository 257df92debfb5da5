package admit

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// checkVerify has the verify command that a caller asks for judged, on each provider
// that could run the child. dir is the project's.
func (d *Desk) checkVerify(caller policy.Authority, command, dir string, a Admission) error {
	if !caller.ChoosesVerify(command) {
		return nil
	}
	for _, p := range a.Plans() {
		restrictions, err := rules.Read(driver.Spec{Workspace: dir, Env: plan.CallerEnv(p.Backend, d.Env)})
		if err != nil {
			return driver.Errorf(driver.CodeStartFailed, "%v", err)
		}
		if err := policy.MayVerify(p.Descriptor, p.HasShell(), restrictions.MayForbid(command)); err != nil {
			return err
		}
	}
	return nil
}
