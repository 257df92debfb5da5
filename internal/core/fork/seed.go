// Package fork carries a conversation from a child or a host to a child, natively or retold
// as text. It works on events in memory, and touches neither store nor runtime.
package fork

import (
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Seed is what a fork takes from its source. It is stored with the fork, which
// so outlives the source.
type Seed struct {
	Source string         `json:"source"`
	Turns  []driver.Event `json:"turns"`
	// Cut says what was left out of Turns, if anything.
	Cut string `json:"cut,omitempty"`
	// Native is set if the runtime has the source's turns as its own. Otherwise
	// they are retold in the first message.
	Native bool `json:"native,omitempty"`

	// Checkpoint is for a runtime that forks by itself, and Setback says why that
	// did not work.
	Checkpoint *driver.Conversation `json:"-"`
	Setback    string               `json:"-"`
	// Handed is the first turn's Result.Handed.
	Handed []driver.Handover `json:"-"`
}

// New returns what a child with the descriptor d takes from source, which it uses up.
func New(source Past, d task.Descriptor) *Seed {
	started, inherited := source.Child.Descriptor, source.Inherited // A damaged descriptor still has its transcript.
	s := &Seed{Source: source.Child.ID, Turns: source.Own.events, Native: d.InProcess && started.InProcess}
	switch {
	case inherited == nil:
	case s.Native && !inherited.Native:
		if len(s.Turns) > 0 {
			s.Turns[0].Text = inherited.Preface() + s.Turns[0].Text
		}
	default:
		s.Turns, s.Cut = slices.Concat(inherited.Turns, s.Turns), inherited.Cut
	}
	if !s.Native {
		s.fit()
	}
	if started.Kind == d.Kind && started.Persists() {
		s.Checkpoint = source.Own.checkpoint
	}
	return s
}

// History returns Spec.History for the fork's first turn.
func (s *Seed) History() []driver.Event {
	if !s.Native {
		return nil
	}
	return withoutNotices(s.Turns)
}

// Announcement says, for the fork's transcript, how the forking went.
func (s *Seed) Announcement() string {
	from := "Forked from " + s.Source
	switch {
	case len(s.Turns) == 0:
		return from + ", which has ended no turn yet."
	case s.Native:
		return from + " natively."
	}
	said := strings.TrimSpace(from + " by its transcript. " + s.Cut)
	if s.Setback != "" {
		said += " The runtime's own fork was of no use: " + s.Setback
	}
	return said
}
