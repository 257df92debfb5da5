// Package admit turns a request, or a settled child, into something that may be
// activated. It gathers the facts, and has the policy judge them. It claims nothing.
package admit

import (
	"cmp"
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/registry"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Desk admits children. It is safe for concurrent use.
type Desk struct {
	Ledger   *ledger.Ledger
	Registry *registry.Registry
	Trees    *workspace.Trees
	// Env is the environment that children's are made from.
	Env []string
}

// An Admission is a child that may be activated.
type Admission struct {
	Child task.Child
	Plan  *plan.Plan
	// Copy is nil unless a worktree is to be made.
	Copy *workspace.Copy

	call string // the tool call in flight in the conversation that is forked
}

// Plans returns the plan and then those of its fallbacks.
func (a *Admission) Plans() []*plan.Plan { return append([]*plan.Plan{a.Plan}, a.Plan.Fallbacks...) }

// Start applies every rule that needs no slot, and returns the child to be.
func (d *Desk) Start(ctx context.Context, caller policy.Caller, request task.Request) (*Admission, error) {
	settings, err := d.Registry.Settings()
	if err != nil {
		return nil, err
	}
	authority, err := d.Ledger.As(caller).Authority()
	if err != nil {
		return nil, err
	}
	if request.Mode == task.Workflow {
		if err := authority.MayConduct(); err != nil {
			return nil, err
		}
	}
	a := &Admission{Child: below(authority, request), call: caller.Call}
	limit, err := authority.MayDelegate(a.Child.Depth, request.MaxDepth, settings.MaxDepth)
	if err != nil {
		return nil, err
	}
	dir, err := d.projectDir(authority.Caller, request)
	if err != nil {
		return nil, err
	}
	role, err := plan.Cast(settings, authority.Own(), request, dir, d.Env)
	if err != nil {
		return nil, err
	}
	if a.Plan, err = plan.Below(settings, authority.Own(), role.Request, d.Env); err != nil {
		return nil, err
	}
	p := a.Plan
	p.Cap, p.CapChosen, p.Request.Label = limit.Depth, limit.Chosen, a.Child.Label
	p.Play(role, a.Child.Depth)
	if p.CallerDirs, err = d.callerDirs(a.Child); err != nil {
		return nil, err
	}
	if err := d.place(ctx, authority, a); err != nil {
		return nil, err
	}
	if err := authority.MayStart(p.Descriptor); err != nil {
		return nil, err
	}
	if err := p.AddFallbacks(d.Env); err != nil {
		return nil, err
	}
	for _, fallback := range p.Fallbacks {
		if err := authority.MayStart(fallback.Descriptor); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(d.checkCommand(authority, policy.Setup, request.Setup, dir, a), d.checkCommand(authority, policy.Verify, request.Verify, dir, a)); err != nil {
		return nil, err
	}
	switch a.Child.Mode, a.Child.Descriptor = p.Request.Mode, p.Descriptor; a.Child.Mode {
	case task.OneShot:
		a.Child.Pool = ""
	case task.Workflow: // It was judged as its agents will be, and stands beside its caller.
		a.Child.Depth--
	}
	return a, nil
}

// below returns a new child of the caller's.
func below(caller policy.Authority, request task.Request) task.Child {
	child := task.Child{
		ID: task.NewID(), Parent: caller.ID, Root: caller.ID, RootDir: caller.Workspace, Pool: caller.ID, Depth: 1, Key: request.Key, ForRoot: true,
		StartedIn: caller.Listener(), Provider: request.Provider, Label: text.OneLine(cmp.Or(request.Label, request.Prompt)),
	}
	if self := caller.Self; self != nil {
		// The children of a one-shot child form a pool of their own.
		child.Root, child.RootDir, child.Depth, child.Pool = self.Root, self.RootDir, self.Depth+1, cmp.Or(self.Pool, self.ID)
		child.ForRoot = caller.IsWorkflow() && self.Parent == self.Root
	}
	return child
}

// place settles what the child is forked from, and where it works.
func (d *Desk) place(ctx context.Context, caller policy.Authority, a *Admission) error {
	p := a.Plan
	source, err := d.source(caller, p)
	if err != nil {
		return err
	}
	if a.Child.Workspace, a.Copy, err = d.Trees.Place(ctx, p.Request, caller.Workspace, source.Workspace); err != nil {
		return err
	}
	if p.Request.Mode == task.Workflow {
		a.Copy = nil // Its agents make the copies.
	}
	if a.Copy != nil {
		p.Worktree, a.Child.Workspace = d.Trees.Site(a.Child.ID, a.Copy)
		if a.Copy.IsFork() {
			p.InheritSetup(source.Descriptor.Request.Setup)
		}
	}
	p.Request.Fork, p.Request.Workspace, p.Request.Worktree = source.ID, a.Child.Workspace, p.Request.Worktree || a.Copy != nil
	if p.Permission != driver.WorkspaceWrite {
		p.Request.AddDirs = nil // Only a chat's permission can change.
	}
	return d.addDirs(p)
}
