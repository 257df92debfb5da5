package admit

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Resume plans a settled child exactly as it was started.
func (d *Desk) Resume(ctx context.Context, child task.Child) (*Admission, error) {
	settings, err := d.Registry.Settings()
	if err != nil {
		return nil, err
	}
	if _, err := d.Registry.Describe(ctx, child.Provider); driver.CodeOf(err) != "" {
		return nil, fault.NotResumable(child.ID, err)
	} else if err != nil {
		return nil, err
	}
	if child.Unreadable != nil {
		return nil, fault.NotResumable(child.ID, child.Unreadable)
	}
	started := child.Descriptor
	if started.Profile != settings.Profile {
		return nil, driver.Errorf(driver.CodeNotResumable, "child %s was started with the profile %q, which shapes its environment; give the same to resume it", child.ID, started.Profile)
	}
	p, err := plan.New(settings, started.AsRequested(), d.Env)
	if err != nil {
		return nil, fault.NotResumable(child.ID, err)
	}
	if p.Kind != started.Kind || p.Permission != started.Permission {
		return nil, driver.Errorf(driver.CodeNotResumable, "child %s ran on %s as %s, and provider %q is now %s as %s; restore its configuration",
			child.ID, started.Kind, started.Permission, child.Provider, p.Kind, p.Permission)
	}
	// A worktree is checked once it has been brought back.
	if dir, _ := workspace.Resolve("", child.Workspace); dir != child.Workspace && d.Trees.Home.TreeOwner(child.Workspace) == "" {
		return nil, driver.Errorf(driver.CodeNotResumable, "the working directory of child %s, %s, has gone or moved; restore it", child.ID, child.Workspace)
	}
	if p.CallerDirs, err = d.callerDirs(child); err != nil {
		return nil, err
	}
	p.Descriptor = started
	return &Admission{Child: child, Plan: p}, nil
}
