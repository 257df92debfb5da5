package seam

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// ChatSettings are what a person may change between the turns of a chat.
type ChatSettings struct {
	Permission Permission
	// Permissions are the levels to choose from.
	Permissions []Permission
	// Choices has no Models if the runtime does not list them.
	Choices
}

// A ChatChange changes the settings that it names.
type ChatChange struct {
	Permission Permission
	Model      string
	// Effort goes back to the runtime's default if only the Model is named and
	// does not take the present one.
	Effort string
}

// Settings returns the chat's settings, once no turn is running.
func (c *Chat) Settings(ctx context.Context) (settings ChatSettings, err error) {
	err = c.exclusively(ctx, func(a *activation) (err error) {
		settings, err = a.chatSettings(ctx)
		return err
	})
	return settings, err
}

func (a *activation) chatSettings(ctx context.Context) (ChatSettings, error) {
	if err := a.reopen(ctx); err != nil {
		return ChatSettings{}, err
	}
	settings := ChatSettings{Permission: a.plan.Permission, Permissions: a.plan.description.Capabilities.Permissions}
	if chooser, ok := a.runtime.session.(Chooser); ok {
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(a.plan.backend.StartTimeout, time.Minute))
		defer cancel()
		// A chat is of use even if its models cannot be listed.
		settings.Choices, _ = patiently(ctx, func() (Choices, error) { return chooser.Choices(ctx) })
	}
	settings.Model, settings.Effort = cmp.Or(settings.Model, a.plan.Request.Model), cmp.Or(settings.Effort, a.plan.Request.Effort)
	return settings, nil
}

// Configure applies a change from the next turn on, by opening the conversation
// again. If the runtime refuses, nothing changes.
func (c *Chat) Configure(ctx context.Context, change ChatChange) (settings ChatSettings, err error) {
	err = c.exclusively(ctx, func(a *activation) (err error) {
		if settings, err = a.chatSettings(ctx); err != nil {
			return err
		}
		if err := settings.offer(change); err != nil {
			return err
		}
		before := a.plan.descriptor
		after, changed := settings.apply(change, before)
		if !changed {
			return nil
		}
		if err := a.reconfigure(ctx, before, after); err != nil {
			return err
		}
		settings, err = a.chatSettings(ctx)
		return err
	})
	return settings, err
}

// offer refuses a model or an effort that the runtime's list leaves out.
func (s ChatSettings) offer(change ChatChange) error {
	model := cmp.Or(change.Model, s.Model)
	i := slices.IndexFunc(s.Models, func(m ModelChoice) bool { return m.ID == model })
	switch {
	case i < 0 && s.Models != nil && model != s.Model:
		return Errorf(CodeInvalidRequest, "the runtime offers no model %q; choose one from its list", model)
	case i >= 0 && change.Effort != "" && !slices.Contains(s.Models[i].Efforts, change.Effort):
		return Errorf(CodeInvalidRequest, "model %q takes no effort %q; choose one of %q", model, change.Effort, s.Models[i].Efforts)
	}
	return nil
}

func (s ChatSettings) apply(change ChatChange, d descriptor) (_ descriptor, changed bool) {
	r := &d.Request
	if change.Permission != "" && change.Permission != s.Permission {
		d.Permission, r.Permission, changed = change.Permission, change.Permission, true
	}
	if change.Model != "" && change.Model != s.Model {
		r.Model, changed = change.Model, true
		if !slices.ContainsFunc(s.Models, func(m ModelChoice) bool { return m.ID == r.Model && slices.Contains(m.Efforts, r.Effort) }) {
			r.Effort = ""
		}
	}
	if change.Effort != "" && (change.Effort != s.Effort || changed) {
		r.Effort, changed = change.Effort, true
	}
	return d, changed
}

func (a *activation) reconfigure(ctx context.Context, before, after descriptor) error {
	if _, err := a.plan.settings.plan(after.asRequested(), a.service.options.Env); err != nil {
		return err
	}
	var conversation *Conversation
	if err := a.service.viewChild(a.child.ID, func(_ *store.Tx, chat *store.Child) { conversation = conversationOf(chat) }); err != nil {
		return err
	}
	if a.runtime.used && !after.Capabilities.Continuable {
		return Errorf(CodeUnsupportedCapability, "provider %q cannot resume a conversation, so its settings are fixed after the first turn; start a new chat", a.child.Provider)
	}
	// What the runtime once resolved must not outlast a choice.
	chosen := conversation
	if r := after.Request; conversation != nil && (r.Model != before.Request.Model || r.Effort != before.Request.Effort) {
		chosen = new(*conversation)
		chosen.Model, chosen.Effort = cmp.Or(r.Model, chosen.Model), r.Effort
	}
	adopt := func(d descriptor, conversation *Conversation) error {
		a.plan.descriptor = d
		return a.events.update(func(tx *store.Tx, chat *store.Child) {
			chat.Descriptor, chat.Conversation = encode(d), encode(conversation)
			tx.Redescribe(chat)
			tx.Save(chat)
		})
	}
	a.closeRuntime()
	if err := adopt(after, chosen); err != nil {
		return err
	}
	if err := a.openRuntime(ctx); err != nil {
		refusal := Errorf(cmp.Or(CodeOf(err), CodeStartFailed), "the settings were not changed: %s", a.secrets.Replace(messageOf(err)))
		return cmp.Or(adopt(before, conversation), refusal)
	}
	return nil
}
