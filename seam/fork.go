package seam

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A seed is what a fork takes from its source. It is stored with the fork, which
// so outlives the source.
type seed struct {
	Source string  `json:"source"`
	Turns  []Event `json:"turns"`
	// Cut says what was left out of Turns, if anything.
	Cut string `json:"cut,omitempty"`
	// Native is set if the runtime has the source's turns as its own. Otherwise
	// they are retold in the first message.
	Native bool `json:"native,omitempty"`

	checkpoint *Conversation // for a runtime that forks by itself
	setback    string        // why that did not work
}

// source returns the child that the request is to be forked from, or nil.
func (c *Caller) source(request Request, declared Capabilities) (source *store.Child, err error) {
	switch {
	case request.Fork != "":
		if source, err = c.lookUp(request.Fork); err != nil {
			return nil, err
		}
		// The turn that a crash cut has ended too.
		if err := c.service.recover(these(source.ID)); err != nil {
			return nil, err
		}
		if source, err = c.lookUp(source.ID); err == nil && source.ResultSeq == 0 {
			return nil, Errorf(CodeInvalidRequest, "child %s has ended no turn yet, so there is nothing to fork; wait for it, or interrupt it", source.ID)
		}
	case declared.InheritsParentContext && c.role == roleChild:
		err = c.service.viewChild(c.id, func(_ *store.Tx, self *store.Child) { source = self })
	case declared.InheritsParentContext:
		err = noParentContext(request.Provider)
	}
	return source, err
}

func noParentContext(provider string) error {
	return Errorf(CodeInvalidRequest, "provider %q starts from its parent's conversation, and the gateway has no transcript of yours; "+
		"name an earlier child to fork, or use a provider that starts afresh, such as spawn", provider)
}

// takeSeed reads the ended turns of the plan's source, if it has one.
func (s *Service) takeSeed(p *plan) error {
	if p.Request.Fork == "" {
		return nil
	}
	return s.db.View(func(tx *store.Tx) error {
		source, err := find(tx, p.Request.Fork)
		if err != nil {
			return err
		}
		inherited, err := seedOf(tx, source)
		if err != nil {
			return err
		}
		ended := readHistory(tx, source.ID, source.ResultSeq)
		started, _ := descriptorOf(source) // A damaged one still has its transcript.
		p.seed = &seed{Source: source.ID, Turns: ended.events, Native: p.InProcess && started.InProcess}
		switch {
		case inherited == nil:
		case p.seed.Native && !inherited.Native:
			if len(ended.events) > 0 {
				p.seed.Turns[0].Text = inherited.preface() + p.seed.Turns[0].Text
			}
		default:
			p.seed.Turns, p.seed.Cut = slices.Concat(inherited.Turns, ended.events), inherited.Cut
		}
		if !p.seed.Native {
			p.seed.fit()
		}
		if started.Kind == p.Kind && started.persists() {
			p.seed.checkpoint = ended.checkpoint
		}
		return nil
	})
}

// openFirst opens a new child's runtime. A native fork that fails has had no
// effect, so the transcript can stand in for it.
func (a *activation) openFirst() error {
	err, s := a.openRuntime(a.ctx), a.plan.seed
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case s == nil || s.checkpoint == nil || timedOut || errors.Is(err, errInterrupted) || errors.Is(err, context.Canceled):
		return err
	case err == nil:
		s.Native = true
		return nil
	}
	s.checkpoint, s.setback = nil, clip(a.secrets.Replace(messageOf(err)), maxDiagnostic)
	return a.openRuntime(a.ctx)
}

// plant stores the seed with its child, and says in the transcript how it went.
func (s *seed) plant(tx *store.Tx, child *store.Child) {
	if s == nil {
		return
	}
	tx.SetSeed(child.ID, encode(s))
	text := "Forked from " + s.Source
	switch {
	case len(s.Turns) == 0:
		text += ", which has ended no turn yet."
	case s.Native:
		text += " natively."
	default:
		text += " by its transcript."
		if s.Cut != "" {
			text += " " + s.Cut
		}
		if s.setback != "" {
			text += fmt.Sprintf(" The runtime's own fork was of no use: %s", s.setback)
		}
	}
	record(tx, child.ID, Event{Type: EventNotice, From: fromGateway, Text: text})
}
