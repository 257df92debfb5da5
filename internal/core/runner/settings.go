package runner

import (
	"cmp"
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Choices returns what the open runtime offers. A chat is of use even if that fails.
func (r *Runner) Choices(ctx context.Context) (choices driver.Choices) {
	if chooser, ok := r.runtime.session.(driver.Chooser); ok {
		ctx, cancel := context.WithTimeout(ctx, startTimeout(r.setup.Backend))
		defer cancel()
		choices, _ = patiently(ctx, cancelGrace, func() (driver.Choices, error) { return chooser.Choices(ctx) })
	}
	return choices
}

// Change closes a chat's runtime, and has the next one follow p. undo changes it back.
func (r *Runner) Change(p *plan.Plan) (undo func() error, err error) {
	if r.IsOpen() && r.runtime.used && !p.Capabilities.Continuable {
		return nil, driver.Errorf(driver.CodeUnsupportedCapability, "provider %q cannot resume a conversation, so its settings are fixed after the first turn; start a new chat", r.child.Provider)
	}
	conversation, _, err := r.config.Journal.Conversation()
	if err != nil {
		return nil, err
	}
	// What the runtime once resolved must not outlast a choice.
	before, chosen := r.Plan(), conversation
	if asked := p.Request; asked.Provider != before.Request.Provider {
		chosen = nil // The next prompt retells it.
	} else if conversation != nil && (asked.Model != before.Request.Model || asked.Effort != before.Request.Effort) {
		chosen = new(*conversation)
		chosen.Model, chosen.Effort = cmp.Or(asked.Model, chosen.Model), asked.Effort
	}
	adopt := func(p *plan.Plan, conversation *driver.Conversation) error {
		r.Close()
		r.follow(p, r.fresh)
		return r.config.Journal.Redescribe(p.Descriptor, conversation)
	}
	return func() error { return adopt(before, conversation) }, adopt(p, chosen)
}
