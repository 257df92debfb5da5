// Package plan joins a request to the backend that is to run it. It fills in the
// defaults, and refuses what that backend does not declare. It starts nothing.
package plan

import (
	"cmp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/schema"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Plan is a descriptor joined to the backend that will run it.
type Plan struct {
	task.Descriptor
	Settings    Settings
	Backend     Backend
	Description driver.Description
	// Filter has native names only.
	Filter driver.ToolFilter
	// Schema is nil if none was asked for.
	Schema     *schema.Schema
	MCPServers []driver.MCPServer
	// CallerDirs are the Spec's.
	CallerDirs []string

	// Dirs are a chat's further directories. Unlike AddDirs they are not stored.
	Dirs []string

	// These are for the first turn. Seed is nil but for a fork.
	Seed      *fork.Seed
	Fallbacks []*Plan
	// Notices tell the caller what was asked of this provider, or by a file, and is left out.
	Notices []string
	// Preface goes before the first message.
	Preface string
	// Prepared is set if the request's setup has already run.
	Prepared bool

	role Role
}

// New fills in the request's defaults and checks it against its provider.
func New(s Settings, request task.Request, env []string) (_ *Plan, err error) {
	p := &Plan{Settings: s}
	if p.Backend, err = Find(s, request.Provider); err != nil {
		return nil, err
	}
	request.Mode = cmp.Or(request.Mode, task.OneShot)
	if request.Mode != task.Workflow { // Its agents get those of their own backends.
		request.Model = cmp.Or(request.Model, p.Backend.Model)
		request.ModelProvider = cmp.Or(request.ModelProvider, p.Backend.ModelProvider)
		request.Effort = cmp.Or(request.Effort, p.Backend.Effort)
		request.MaxOutputTokens = cmp.Or(request.MaxOutputTokens, p.Backend.MaxOutputTokens)
	}
	request.AutoReview = request.AutoReview || p.Backend.AutoReview
	if err := task.Validate(request); err != nil {
		return nil, err
	}
	p.Description = Describe(p.Backend, env)
	declared := p.Description.Capabilities
	// A plan for an unprobed provider is never run: it is made again after the probe.
	if !p.Description.Unprobed {
		if err := checkCapabilities(request, p.Description, s, env); err != nil {
			return nil, err
		}
		p.noteGrants(request, env)
		if p.Filter, err = expand(request.ToolFilter, request.Provider, p.Description.Tools); err != nil {
			return nil, err
		}
	}
	if request.Schema != nil {
		if p.Schema, err = schema.Compile(request.Schema); err != nil {
			return nil, driver.Errorf(driver.CodeUnsupportedSchema, "%v", err)
		}
	}
	if p.Description.Remote != nil && !p.Description.Unprobed && request.Mode != task.Workflow {
		request.Worktree = request.Worktree || PermissionFor(declared, request) != driver.ReadOnly
	}
	request.Prompt, request.Images, request.Key = "", nil, ""
	p.Descriptor = task.Descriptor{
		Kind: p.Description.Kind, Profile: s.Profile, Request: request,
		Permission: PermissionFor(declared, request), Capabilities: declared, InProcess: p.Description.InProcess && request.Mode != task.Workflow,
		Reviewed: request.AutoReview, Budgeted: request.BudgetTokens > 0,
	}
	return p, p.countable()
}

// Below is New, with what a child inherits.
func Below(s Settings, parent task.Descriptor, request task.Request, env []string) (*Plan, error) {
	// On the parent's own provider, its choices also beat that provider's defaults.
	if parent.InProcess && request.Provider == parent.Request.Provider {
		request = parent.HandDown(request)
	}
	p, err := New(s, request, env)
	if err != nil {
		return nil, err
	}
	if parent.InProcess && p.InProcess {
		p.Request = parent.HandDown(p.Request)
	}
	p.Scripted = parent.Request.Mode == task.Workflow
	return p, p.submitTo(parent)
}

// submitTo puts the plan under the review, the approvals and the budget that hold for another.
func (p *Plan) submitTo(other task.Descriptor) error {
	p.Reviewed, p.Budgeted = p.Reviewed || other.Reviewed, p.Budgeted || other.Budgeted
	p.Request.Approvals = cmp.Or(p.Request.Approvals, other.Request.Approvals)
	p.Request.ApprovalTimeout = cmp.Or(p.Request.ApprovalTimeout, other.Request.ApprovalTimeout)
	p.Request.AutoReview = p.Reviewed && p.Capabilities.AutoReview
	return p.countable()
}

// countable refuses a provider that could spend unseen in a tree with a budget.
func (p *Plan) countable() error {
	if gap := p.Description.Caveats[driver.CaveatUsage]; gap != "" && p.Budgeted {
		return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q cannot keep to a token budget (%s); choose another provider, or drop the budget", p.Request.Provider, gap)
	}
	return nil
}

// AddFallbacks checks up front that each fallback could take the child's place.
func (p *Plan) AddFallbacks(env []string) error {
	tried := []string{p.Request.Provider}
	for i, provider := range p.Request.Fallback {
		if slices.Contains(tried, provider) {
			return driver.Errorf(driver.CodeInvalidRequest, "provider %q is named twice, and would meet the same limit; choose another fallback", provider)
		}
		tried = append(tried, provider)
		next, err := p.fallback(provider, p.Request.Fallback[i+1:], env)
		if err != nil {
			return err
		}
		p.Fallbacks = append(p.Fallbacks, next)
	}
	return nil
}

// fallback plans the same work for another provider, which may itself fall back on the later ones.
func (p *Plan) fallback(provider string, later, env []string) (*Plan, error) {
	request := p.Request
	request.Provider, request.Fallback = provider, later
	request.Model, request.ModelProvider, request.Effort, request.MaxOutputTokens = "", "", "", 0
	if p.Permission != driver.ProviderManaged {
		request.Permission = p.Permission
	}
	role, err := p.role.recast(p.Settings, request, env)
	var next *Plan
	if err == nil {
		next, err = New(p.Settings, role.Request, env)
	}
	switch {
	case err != nil:
		return nil, driver.Errorf(driver.CodeOf(err), "the fallback cannot run this request: %s", fault.Message(err))
	case next.Permission != p.Permission:
		return nil, driver.Errorf(driver.CodeUnsupportedCapability, "the fallback %q would run as %s, not as %s; choose another", provider, next.Permission, p.Permission)
	case next.Request.Worktree && !p.Request.Worktree:
		return nil, driver.Errorf(driver.CodeUnsupportedCapability, "the fallback %q works on another machine, so the child needs a worktree; ask for one", provider)
	case next.Capabilities.InheritsParentContext && request.Fork == "":
		return nil, NoParentContext(provider)
	}
	if err := next.submitTo(p.Descriptor); err != nil {
		return nil, err
	}
	next.Play(role, p.Cap)
	next.Cap, next.CapChosen, next.Worktree, next.CallerDirs, next.Scripted = p.Cap, p.CapChosen, p.Worktree, p.CallerDirs, p.Scripted
	return next, nil
}

// NoParentContext is the refusal of a provider that inherits, where there is nothing to inherit.
func NoParentContext(provider string) error {
	return driver.Errorf(driver.CodeInvalidRequest, "provider %q starts from its parent's conversation, and the gateway has no transcript of yours; "+
		"name an earlier child or a host's conversation to fork, or use a provider that starts afresh, such as spawn", provider)
}
