package admit

import (
	"cmp"
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// source returns the child to fork, which is zero if there is none. A host's conversation
// has only its name, as the ID.
func (d *Desk) source(caller policy.Authority, p *plan.Plan) (task.Child, error) {
	switch name := p.Request.Fork; {
	case task.IsConversation(name):
		return conversation(caller.Caller, name)
	case name != "":
		return d.Ledger.As(caller.Caller).ForkSource(name)
	case !p.Capabilities.InheritsParentContext:
		return task.Child{}, nil
	case caller.IsWorkflow() || p.Request.Mode == task.Workflow:
	case caller.Self != nil:
		return *caller.Self, nil
	case caller.Conversation != "":
		return conversation(caller.Caller, task.ForkHost)
	}
	return task.Child{}, plan.NoParentContext(p.Request.Provider)
}

func conversation(caller policy.Caller, name string) (task.Child, error) {
	if name == task.ForkHost {
		name = caller.Conversation
	}
	if err := caller.MayRecall(name); err != nil || name != "" {
		return task.Child{ID: name}, err
	}
	return task.Child{}, driver.Errorf(driver.CodeInvalidRequest,
		"there is no conversation to fork, as this does not come from Claude Code or Codex; put what the child needs in the prompt")
}

// Seed gives a fork's plans the turns of its source.
func (d *Desk) Seed(ctx context.Context, a *Admission) error {
	source := a.Plan.Request.Fork
	if task.IsConversation(source) {
		return d.hand(ctx, a, source)
	} else if source == "" {
		return nil
	}
	for _, p := range a.Plans() {
		past, err := d.Ledger.Past(source)
		if err != nil {
			return err
		}
		p.Seed = fork.New(past, p.Descriptor)
	}
	return nil
}

// hand is Seed for a host's conversation. That may have shown any of the caller's
// credentials, and no one has masked them yet.
func (d *Desk) hand(ctx context.Context, a *Admission, conversation string) error {
	recall := a.Plan.Settings.Recall
	if recall == nil {
		return driver.Errorf(driver.CodeUnsupportedCapability, "this gateway cannot read a host's conversation; put what the child needs in the prompt")
	}
	turns, err := recall(ctx, conversation, a.call)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if len(turns) == 0 {
		return driver.Errorf(driver.CodeInvalidRequest, "nothing has been said in the conversation %s, so there is nothing to fork; start the child without it", conversation)
	}
	secrets := environ.Policy{}.Masker(d.Env)
	for i, turn := range turns {
		turns[i] = transcript.Scrub(turn, secrets)
	}
	for _, p := range a.Plans() {
		to := driver.Handover{Conversation: conversation, Provider: p.Request.Provider}
		if namer, ok := p.Backend.Provider.(driver.VendorNamer); ok {
			to.Vendor = namer.Vendor(plan.CallerEnv(p.Backend, d.Env), p.Request.ModelProvider)
		}
		p.Seed = fork.Hand(turns, to)
		p.Notices = append(p.Notices, p.Seed.Disclosure())
	}
	return nil
}
