package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Prepare readies a new child's workspace for its first turn. It also makes sure that
// the child's work can be checked, before that has been paid for.
func (r *Runner) Prepare() error {
	if r.setup.Request.Verify != "" {
		shell, err := r.shell(r.ctx, r.setup.Plan, "")
		if err != nil {
			return err
		}
		shell.Close()
	}
	switch {
	case r.setup.Request.Setup == "" || r.setup.Prepared:
		return nil
	case r.config.Trees.Home.FarProject(r.child.Workspace) != "": // It is a copy already.
		return r.runSetup()
	case r.setup.Worktree == nil:
		return driver.Errorf(driver.CodeInvalidRequest, "a setup command prepares a worktree, and this child has none; ask for one, or leave the setup out")
	}
	return r.config.Trees.Prepare(r.ctx, r.child.ID, r.runSetup)
}

func (r *Runner) runSetup() error {
	ctx, cancel := r.interruptible(context.Background())
	defer cancel(nil)
	p, script, began := *r.setup.Plan, r.setup.Request.Setup, time.Now()
	p.Permission, p.Request.Network = policy.SetupBounds(r.child, r.config.Trees.Home)
	// A setup stands in for no runtime's command, and may need a key to fetch with. As it
	// can read more than a child, this also keeps it from a child's cache.
	p.Description.Kind, p.Description.Remote = "", nil
	shell, err := r.shell(ctx, &p, p.Top())
	if err != nil {
		return err
	}
	defer shell.Close()
	if limit := p.Request.Timeout; limit > 0 {
		defer newDeadline(limit, "it ran past the timeout of %v", cancel, nil).stop()
	}
	r.config.Trees.Say("Setting up the worktree")
	ended := r.setup.runScript(ctx, shell, script)
	if isOrdered(ended.cut) {
		return ended.cut
	}
	if !ended.passed() {
		remedy := "Mend it and start again."
		if met := shell.Limits.Find(ended.output, true); len(met) > 0 {
			remedy = met[0].Message
		}
		return driver.Errorf(driver.CodeStartFailed, "the setup command %q %v in the copy of %s, so no child was started. %s Its output ends:\n%s",
			text.OneLine(script), ended, p.Origin(), remedy, text.Tail(ended.output, fault.MaxDiagnostic/2))
	}
	r.notices = append(r.notices, fmt.Sprintf("The setup took %v: %s", time.Since(began).Round(10*time.Millisecond), script))
	return nil
}
