package seam

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// An Attempt is one provider's go at a first turn that fell back.
type Attempt struct {
	Provider string `json:"provider"`
	Outcome
	Usage Usage `json:"usage"`
}

// planFallbacks checks up front that each fallback could take the child's place.
func (p *plan) planFallbacks(env []string) error {
	tried := []string{p.Request.Provider}
	for i, provider := range p.Request.Fallback {
		if slices.Contains(tried, provider) {
			return Errorf(CodeInvalidRequest, "provider %q is named twice, and would meet the same limit; choose another fallback", provider)
		}
		tried = append(tried, provider)
		request := p.Request
		request.Provider, request.Fallback = provider, p.Request.Fallback[i+1:]
		request.Model, request.ModelProvider, request.Effort, request.MaxOutputTokens = "", "", "", 0
		if p.Permission != ProviderManaged {
			request.Permission = p.Permission
		}
		next, err := p.settings.plan(request, env)
		switch {
		case err != nil:
			return Errorf(CodeOf(err), "the fallback cannot run this request: %s", messageOf(err))
		case next.Permission != p.Permission:
			return Errorf(CodeUnsupportedCapability, "the fallback %q would run as %s, not as %s; choose another", provider, next.Permission, p.Permission)
		case next.Capabilities.InheritsParentContext && request.Fork == "":
			return noParentContext(provider)
		}
		if err := next.submitTo(p.descriptor); err != nil {
			return err
		}
		next.Cap, next.CapChosen, next.Worktree = p.Cap, p.CapChosen, p.Worktree
		p.fallbacks = append(p.fallbacks, next)
	}
	return nil
}

// runTurn runs a message, on one provider after another if it is the child's
// first and they are out of quota. t is the turn that ended it.
func (a *activation) runTurn(message Message) (t *turn, result Result) {
	fallbacks := a.plan.fallbacks
	a.plan.fallbacks = nil
	t, result = a.attempt(message)
	attempts := []Attempt{attemptOf(result)}
	for _, next := range fallbacks {
		if result.Failure != FailureRateLimit || t.acted || a.hasMovedOn() {
			break
		}
		if err := a.switchTo(next); err != nil {
			attempts = append(attempts, Attempt{Provider: next.Request.Provider, Outcome: a.conclude(Outcome{}, err)})
			continue
		}
		earlier := result
		t, result = a.attempt(message)
		t.begun = true // The first provider has accepted it.
		attempts = append(attempts, attemptOf(result))
		result.Usage, result.DurationMs = earlier.Usage.plus(result.Usage), earlier.DurationMs+result.DurationMs
	}
	if len(attempts) > 1 {
		result.Attempts = attempts
	}
	if rest := a.plan.Request.Fallback; result.Failure == FailureRateLimit && len(rest) > 0 && (t.acted || fallbacks == nil) {
		advice := " It had already done work, so it was not run again elsewhere. To go on: " + a.forkCommand(rest[0])
		result.Diagnostic = clip(result.Diagnostic, maxDiagnostic-len(advice)) + advice
	}
	return t, result
}

func (a *activation) attempt(message Message) (*turn, Result) {
	message.Text, a.plan.seed = a.plan.seed.preface()+message.Text, nil
	t := a.newTurn()
	return t, t.run(message)
}

func attemptOf(result Result) Attempt {
	result.Structured = nil
	return Attempt{Provider: result.Provider, Outcome: result.Outcome, Usage: result.Usage}
}

// hasEffect reports whether an event makes its turn unsafe to run again. What a
// read-only child does with its runtime's own tools changes nothing.
func hasEffect(event Event, permission Permission) bool {
	switch {
	case event.Type == EventApproval:
		return event.Approval != nil && event.Approval.Allowed
	case event.Type != EventToolCall:
		return false
	}
	return event.Tool == nil || event.Tool.Kind == "" || event.Tool.Kind != GroupRead && permission != ReadOnly
}

// hasMovedOn reports whether the child has been told to end, or has delegated.
func (a *activation) hasMovedOn() (moved bool) {
	err := a.service.viewChild(a.child.ID, func(tx *store.Tx, child *store.Child) {
		moved = child.Interrupted || child.Stopping || len(tx.Under(child.ID)) > 0
	})
	return moved || err != nil || a.ctx.Err() != nil
}

// switchTo makes the child one of another provider, or leaves it as it was.
func (a *activation) switchTo(next *plan) error {
	a.closeRuntime()
	previous := a.plan
	a.follow(next, true)
	if err := a.openFirst(); err != nil {
		err = fmt.Errorf("it did not start: %s", a.secrets.Replace(messageOf(err)))
		a.follow(previous, false)
		return err
	}
	a.child.Provider, a.child.Descriptor = next.Request.Provider, encode(next.descriptor)
	return a.events.update(func(tx *store.Tx, child *store.Child) {
		text := fmt.Sprintf("%s is at its rate limit or quota; falling back to %s.", child.Provider, a.child.Provider)
		record(tx, child.ID, Event{Type: EventNotice, From: fromGateway, Text: text})
		child.Provider, child.Descriptor, child.Conversation = a.child.Provider, a.child.Descriptor, ""
		tx.Redescribe(child)
		tx.Save(child)
		tx.MarkAll(child.ID, store.Offered, store.Waiting)
		next.seed.plant(tx, child)
	})
}

// forkCommand repeats the child's bounds, which a fork does not inherit.
func (a *activation) forkCommand(provider string) string {
	words := []string{"dsh-gateway run -p", provider, "--fork", a.child.ID}
	request := a.plan.Request
	for _, option := range []struct {
		given bool
		text  string
	}{
		{a.plan.Permission != ProviderManaged, "--permission " + string(a.plan.Permission)},
		{request.Network, "--network"},
		{request.ToolFilter.Allow != nil, "--allow-tool=" + strings.Join(request.ToolFilter.Allow, ",")},
		{len(request.ToolFilter.Deny) > 0, "--deny-tool=" + strings.Join(request.ToolFilter.Deny, ",")},
		{request.AutoReview, "--auto-review"},
		{request.NoInstructionFiles, "--no-instructions"},
		{request.BudgetTokens > 0, fmt.Sprint("--budget-tokens ", request.BudgetTokens)},
	} {
		if option.given {
			words = append(words, option.text)
		}
	}
	return strings.Join(words, " ") + ` "Continue the task."`
}
