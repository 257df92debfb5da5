package driver

import (
	"errors"
	"time"
)

// Remote describes a provider whose children work on another machine, under a gateway
// there. Such a child that may write always gets a worktree, to which its change comes back.
// Its programs start in a private directory, and not in the workspace.
// The provider bounds its own waits: the seam gives it all the time that it takes to end a
// turn, as the far machine may be out of reach for a while.
type Remote struct {
	// Kind is that of the far provider.
	Kind string
	// Pooled is set if another machine can take the place of one that is lost.
	Pooled bool
}

// Terms are what the seam itself does for a local child. A far gateway must know them
// too, since it goes on while this one is out of reach.
type Terms struct {
	// Setup, unless empty, is to prepare the far copy, with the network.
	Setup string
	// BudgetTokens is what the child may still spend, and Timeout bounds a turn. Zero is no limit.
	BudgetTokens int64
	Timeout      time.Duration
	// MayAsk is set if Spec.Approve has someone to ask.
	MayAsk bool
}

// Unreachable is the ID of an EventProgress which says that the child's machine cannot be
// reached. That holds until the next progress with Text.
const Unreachable = "unreachable"

// ErrLost is wrapped by the error of a turn whose machine no longer has the session.
var ErrLost = errors.New("the far side has lost the child")

// RuntimeKind returns the kind whose names for models, efforts and tools the provider takes.
func (d Description) RuntimeKind() string {
	if d.Remote != nil {
		return d.Remote.Kind
	}
	return d.Kind
}
