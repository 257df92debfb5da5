package seam

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/core/schema"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A plan is a descriptor joined to the backend that will run it.
type plan struct {
	descriptor
	settings    Settings
	backend     Backend
	description Description
	filter      ToolFilter     // with native names only
	schema      *schema.Schema // nil if none was asked for
	mcpServers  []MCPServer

	// These last until the first turn.
	seed      *seed // nil but for a fork
	fallbacks []*plan
	tree      *treePlan // nil unless a worktree is to be made
}

// Check reports whether the provider could run the request, whoever asked and
// whatever its prompt and workspace. It starts nothing.
func (s Settings) Check(request Request, env []string) error {
	_, err := s.plan(request, env)
	return err
}

// plan fills in the request's defaults and checks it against its provider.
func (s Settings) plan(request Request, env []string) (_ *plan, err error) {
	p := &plan{settings: s}
	if p.backend, err = s.backend(request.Provider); err != nil {
		return nil, err
	}
	request.Mode = cmp.Or(request.Mode, OneShot)
	request.Model = cmp.Or(request.Model, p.backend.Model)
	request.ModelProvider = cmp.Or(request.ModelProvider, p.backend.ModelProvider)
	request.Effort = cmp.Or(request.Effort, p.backend.Effort)
	request.MaxOutputTokens = cmp.Or(request.MaxOutputTokens, p.backend.MaxOutputTokens)
	request.AutoReview = request.AutoReview || p.backend.AutoReview
	if err := request.validate(); err != nil {
		return nil, err
	}
	p.description = p.backend.describe(env)
	declared := p.description.Capabilities
	// A plan for an unprobed provider is never run: it is made again after the probe.
	if !p.description.Unprobed {
		if err := checkCapabilities(request, declared, s, env); err != nil {
			return nil, err
		}
		if p.filter, err = request.ToolFilter.expand(request.Provider, p.description.Tools); err != nil {
			return nil, err
		}
	}
	if request.Schema != nil {
		if p.schema, err = schema.Compile(request.Schema); err != nil {
			return nil, Errorf(CodeUnsupportedSchema, "%v", err)
		}
	}
	request.Prompt, request.Images = "", nil
	p.descriptor = descriptor{
		Version: descriptorVersion, Kind: p.description.Kind, Profile: s.Profile, Request: request,
		Permission: declared.permissionFor(request), Capabilities: declared, InProcess: p.description.InProcess,
		Reviewed: request.AutoReview, Budgeted: request.BudgetTokens > 0,
	}
	return p, p.countable()
}

// planBelow is plan, with what a child inherits.
func (s Settings) planBelow(parent descriptor, request Request, env []string) (*plan, error) {
	// On the parent's own provider, its choices also beat that provider's defaults.
	if parent.InProcess && request.Provider == parent.Request.Provider {
		request = parent.handDown(request)
	}
	p, err := s.plan(request, env)
	if err != nil {
		return nil, err
	}
	if parent.InProcess && p.InProcess {
		p.Request = parent.handDown(p.Request)
	}
	return p, p.submitTo(parent)
}

// submitTo puts the plan under the review, the approvals and the budget that hold for another.
func (p *plan) submitTo(other descriptor) error {
	p.Reviewed, p.Budgeted = p.Reviewed || other.Reviewed, p.Budgeted || other.Budgeted
	p.Request.Approvals = cmp.Or(p.Request.Approvals, other.Request.Approvals)
	p.Request.ApprovalTimeout = cmp.Or(p.Request.ApprovalTimeout, other.Request.ApprovalTimeout)
	p.Request.AutoReview = p.Reviewed && p.Capabilities.AutoReview
	return p.countable()
}

// admit applies every rule that needs no slot, and returns the child to be.
func (c *Caller) admit(request Request) (*plan, *store.Child, error) {
	settings, err := c.service.settings()
	if err != nil {
		return nil, nil, err
	}
	child := &store.Child{
		ID: newID(), Parent: c.id, Root: c.id, RootDir: c.workspace, Pool: c.id, Depth: 1, Provider: request.Provider,
		Label: oneLine(cmp.Or(request.Label, request.Prompt)),
	}
	// A root is bounded only by the settings.
	parent := descriptor{Permission: FullAccess, Cap: settings.MaxDepth}
	if c.role == roleChild {
		if parent, err = c.placeBelowSelf(child); err != nil {
			return nil, nil, err
		}
	}
	atRoot := child.Depth == 1
	depthCap := parent.capNow(settings)
	if request.MaxDepth != nil && (atRoot || *request.MaxDepth < depthCap) {
		depthCap = *request.MaxDepth
	}
	if child.Depth > depthCap && depthCap >= 0 {
		return nil, nil, Errorf(CodeDepthExceeded,
			"the child would have depth %d, and maxDepth is %d; do the work without delegating, or have the user raise maxDepth", child.Depth, depthCap)
	}

	p, err := settings.planBelow(parent, request, c.service.options.Env)
	if err != nil {
		return nil, nil, err
	}
	source, err := c.source(request, p.Capabilities)
	if err != nil {
		return nil, nil, err
	} else if source != nil {
		p.Request.Fork = source.ID
	}
	if child.Workspace, err = c.place(p, request.Workspace, source); err != nil {
		return nil, nil, err
	}
	p.Cap, p.CapChosen = depthCap, parent.CapChosen || atRoot && request.MaxDepth != nil
	p.Request.Workspace, p.Request.Label = child.Workspace, child.Label
	if err := p.narrows(parent); err != nil {
		return nil, nil, err
	}
	if c.role != rolePerson && p.Permission == WorkspaceWrite && c.reachesHome(child.Workspace) {
		return nil, nil, Errorf(CodeUnauthorized, "a child that writes in %s could change the gateway's own settings in %s; name the project's directory", child.Workspace, c.service.home())
	}
	if c.role == roleChild && request.Trace != "" {
		return nil, nil, Errorf(CodeUnauthorized, "a trace is written outside your permission, so a child cannot ask for one; start it without")
	}
	c.service.moveIn(p, child)
	if err := p.planFallbacks(c.service.options.Env); err != nil {
		return nil, nil, err
	}
	child.Mode = string(p.Request.Mode)
	if p.Request.Mode == OneShot {
		child.Pool = ""
	}
	child.Descriptor = encode(p.descriptor)
	return p, child, nil
}

// placeBelowSelf puts child under a caller that is itself a child, and returns
// the caller's descriptor.
func (c *Caller) placeBelowSelf(child *store.Child) (parent descriptor, err error) {
	err = c.service.db.View(func(tx *store.Tx) error {
		self, err := find(tx, c.id)
		if err != nil {
			return err
		}
		// The children of a one-shot child form a pool of their own.
		child.Root, child.RootDir, child.Depth, child.Pool = self.Root, self.RootDir, self.Depth+1, cmp.Or(self.Pool, self.ID)
		parent, err = descriptorOf(self)
		return err
	})
	return parent, err
}

// narrows refuses a child that could do what its parent may not.
func (d descriptor) narrows(parent descriptor) error {
	switch {
	case FullAccess.Within(parent.Permission):
		return nil
	case !d.Permission.Within(parent.Permission):
		return Errorf(CodeUnauthorized, "your permission is %s, so you cannot start a child that is %s; ask for no more than you have, from a provider that enforces it",
			parent.Permission, d.Permission)
	case d.Request.Network && !parent.Request.Network:
		return Errorf(CodeUnauthorized, "you have no network access, so your child cannot have it; start it without")
	case d.Permission != ReadOnly && !contains(parent.Request.Workspace, d.Request.Workspace):
		return Errorf(CodeUnauthorized, "a child that writes must work inside your workspace, %s", parent.Request.Workspace)
	}
	return nil
}

func contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// resolveWorkspace returns a real path, so that no link can hide where it is.
func resolveWorkspace(base, path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		var info os.FileInfo
		if info, err = os.Stat(resolved); err == nil && info.IsDir() {
			return resolved, nil
		}
	}
	return "", Errorf(CodeInvalidRequest, "the working directory %q does not exist or is not a directory; name one that is", path)
}

// replan prepares the resume of a settled child, exactly as it was started.
func (s *Service) replan(ctx context.Context, child *store.Child) (*plan, error) {
	if _, err := s.Describe(ctx, child.Provider); CodeOf(err) != "" {
		return nil, notResumable(child, err)
	} else if err != nil {
		return nil, err
	}
	settings, err := s.settings()
	if err != nil {
		return nil, err
	}
	d, err := descriptorOf(child)
	if err != nil {
		return nil, notResumable(child, err)
	}
	if d.Profile != settings.Profile {
		return nil, Errorf(CodeNotResumable, "child %s was started with --profile %q, which shapes its environment; give the same to resume it", child.ID, d.Profile)
	}
	p, err := settings.plan(d.asRequested(), s.options.Env)
	if err != nil {
		return nil, notResumable(child, err)
	}
	if p.Kind != d.Kind || p.Permission != d.Permission {
		return nil, Errorf(CodeNotResumable, "child %s ran on %s as %s, and provider %q is now %s as %s; restore its configuration",
			child.ID, d.Kind, d.Permission, child.Provider, p.Kind, p.Permission)
	}
	// A worktree is checked once it has been brought back.
	if workspace, _ := resolveWorkspace("", child.Workspace); workspace != child.Workspace && s.treeOwner(child.Workspace) == "" {
		return nil, Errorf(CodeNotResumable, "the working directory of child %s, %s, has gone or moved; restore it", child.ID, child.Workspace)
	}
	p.descriptor = d
	return p, nil
}

func notResumable(child *store.Child, cause error) error {
	return Errorf(CodeNotResumable, "child %s cannot be resumed: %s", child.ID, messageOf(cause))
}
