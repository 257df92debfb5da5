package owner

import (
	"cmp"
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ChatSettings are what a person may change between the turns of a chat.
type ChatSettings struct {
	Provider   string
	Permission driver.Permission
	// Permissions are the levels to choose from.
	Permissions []driver.Permission
	// Choices has no Models if the runtime does not list them.
	driver.Choices
	// Commands are those that the chat takes with these settings.
	Commands []driver.SlashCommand
}

// A ChatChange changes the settings that it names.
type ChatChange struct {
	Permission driver.Permission
	Model      string
	// Effort goes back to the runtime's default if only the Model is named and
	// does not take the present one.
	Effort string
	// Provider hands the chat to another runtime, which is retold the conversation with
	// the next prompt. The permission stays. It cannot be combined with the others.
	Provider string
}

// Settings returns the chat's settings, once no turn is running.
func (c *Chat) Settings(ctx context.Context) (ChatSettings, error) {
	return c.Configure(ctx, ChatChange{})
}

// Configure applies a change from the next turn on, by opening the conversation again.
func (c *Chat) Configure(ctx context.Context, change ChatChange) (ChatSettings, error) {
	return exclusively(ctx, c, change.Permission, func(r *runner.Runner) (ChatSettings, error) {
		settings := settingsOf(ctx, r)
		p, err := c.planFor(ctx, r.Plan(), settings, change)
		if err != nil || p == nil {
			return settings, err
		}
		if err := reconfigure(ctx, r, p); err != nil {
			return settings, err
		}
		if p.Permission != settings.Permission || p.Request.Provider != settings.Provider {
			c.allowed.Clear()
		}
		return settingsOf(ctx, r), nil
	})
}

// planFor returns nil if the change is none.
func (c *Chat) planFor(ctx context.Context, now *plan.Plan, settings ChatSettings, change ChatChange) (*plan.Plan, error) {
	if provider := change.Provider; provider != "" && provider != settings.Provider {
		if change != (ChatChange{Provider: provider}) {
			return nil, driver.Errorf(driver.CodeInvalidRequest, "another provider has other settings to choose from; change the provider first")
		}
		next, err := c.owner.config.HandOver(ctx, now, provider)
		if err != nil {
			return nil, err
		}
		return next, c.equip(ctx, next)
	}
	if err := settings.offer(change); err != nil {
		return nil, err
	}
	if after, changed := settings.apply(change, now.Descriptor); changed {
		return now.Changed(after, c.owner.config.Env)
	}
	return nil, nil
}

func settingsOf(ctx context.Context, r *runner.Runner) ChatSettings {
	p := r.Plan()
	settings := ChatSettings{
		Provider: p.Request.Provider, Permission: p.Permission, Permissions: p.Description.Capabilities.Permissions,
		Choices: r.Choices(ctx), Commands: r.Commands(ctx),
	}
	settings.Model, settings.Effort = cmp.Or(settings.Model, p.Request.Model), cmp.Or(settings.Effort, p.Request.Effort)
	return settings
}

// offer refuses a model or an effort that the runtime's list leaves out.
func (s ChatSettings) offer(change ChatChange) error {
	model := cmp.Or(change.Model, s.Model)
	i := slices.IndexFunc(s.Models, func(m driver.ModelChoice) bool { return m.ID == model })
	switch {
	case i < 0 && s.Models != nil && model != s.Model:
		return driver.Errorf(driver.CodeInvalidRequest, "the runtime offers no model %q; choose one from its list", model)
	case i >= 0 && change.Effort != "" && !slices.Contains(s.Models[i].Efforts, change.Effort):
		return driver.Errorf(driver.CodeInvalidRequest, "model %q takes no effort %q; choose one of %q", model, change.Effort, s.Models[i].Efforts)
	}
	return nil
}

func (s ChatSettings) apply(change ChatChange, d task.Descriptor) (_ task.Descriptor, changed bool) {
	r := &d.Request
	if change.Permission != "" && change.Permission != s.Permission {
		d.Permission, r.Permission, changed = change.Permission, change.Permission, true
	}
	if change.Model != "" && change.Model != s.Model {
		r.Model, changed = change.Model, true
		if !slices.ContainsFunc(s.Models, func(m driver.ModelChoice) bool { return m.ID == r.Model && slices.Contains(m.Efforts, r.Effort) }) {
			r.Effort = ""
		}
	}
	if change.Effort != "" && (change.Effort != s.Effort || changed) {
		r.Effort, changed = change.Effort, true
	}
	return d, changed
}

func reconfigure(ctx context.Context, r *runner.Runner, p *plan.Plan) error {
	undo, err := r.Change(p)
	if err != nil {
		return err
	}
	if err := r.Open(ctx); err != nil {
		refusal := r.Masked(err)
		return cmp.Or(undo(), driver.Errorf(cmp.Or(refusal.Code, driver.CodeStartFailed), "the settings were not changed: %s", refusal.Message))
	}
	return nil
}
