package plan

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Chat is New for a person's own agent.
func Chat(settings Settings, request task.Request, env []string) (*Plan, error) {
	if request.Prompt != "" || request.Images != nil || request.Schema != nil || request.Fork != "" || request.Fallback != nil || request.Worktree || request.Key != "" {
		return nil, driver.Errorf(driver.CodeInvalidRequest, "a chat starts with no prompt, key, image, schema, fork, fallback or worktree, which belong to one task; "+
			"leave those options out, and any tool row that sets them")
	}
	// The cap is for its children: the chat's own runtime is not asked to keep one.
	chosenCap := request.MaxDepth
	request.MaxDepth, request.Mode = nil, ""
	p, err := New(settings, request, env)
	if err != nil {
		return nil, err
	}
	if p.Capabilities.InheritsParentContext {
		return nil, NoParentContext(request.Provider)
	}
	if p.Description.Remote != nil {
		return nil, driver.Errorf(driver.CodeUnsupportedCapability, "provider %q works on a copy on another machine, and a chat edits your own files; choose a local provider, and let it delegate", request.Provider)
	}
	p.Request.Mode, p.Cap, p.CapChosen = task.ChatMode, settings.MaxDepth, chosenCap != nil
	if p.CapChosen {
		p.Cap = *chosenCap
	}
	return p, nil
}

// Changed returns a chat's plan with other settings, if its provider can honour them.
func (p *Plan) Changed(d task.Descriptor, env []string) (*Plan, error) {
	if _, err := New(p.Settings, d.AsRequested(), env); err != nil {
		return nil, err
	}
	changed := *p
	changed.Descriptor = d
	return &changed, nil
}

// HandedTo returns a chat's plan on another provider, at the same permission and with that
// provider's own choice of model.
func (p *Plan) HandedTo(settings Settings, provider string, env []string) (*Plan, error) {
	request := p.AsRequested()
	request.Provider, request.Model, request.ModelProvider, request.Effort, request.MaxOutputTokens = provider, "", "", "", 0
	if p.Permission != driver.ProviderManaged {
		request.Permission = p.Permission
	}
	next, err := Chat(settings, request, env)
	if err != nil {
		return nil, err
	}
	for _, side := range []*Plan{p, next} {
		if !side.Capabilities.Continuable {
			return nil, driver.Errorf(driver.CodeUnsupportedCapability, "provider %q cannot resume a conversation, so a chat cannot move to or from it; start a new chat", side.Request.Provider)
		}
	}
	next.Cap, next.CapChosen, next.Request.Network, next.CallerDirs = p.Cap, p.CapChosen, p.Request.Network, p.CallerDirs
	return next, nil
}

// Within returns a chat's plan narrowed to limit, or p itself if it is no wider. An
// empty limit is none.
func (p *Plan) Within(limit driver.Permission, env []string) (*Plan, error) {
	if limit == "" || p.Permission.Within(limit) {
		return p, nil
	}
	d := p.Descriptor
	d.Permission, d.Request.Permission = limit, limit
	return p.Changed(d, env)
}
