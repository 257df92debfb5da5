package driver

import (
	"context"
	"io"
)

// A Provider translates between the seam and one agent runtime. It applies no
// rule of its own: by the time Open is called, the seam has checked the request
// against the provider's Description.
type Provider interface {
	// Describe says what the provider can do for a caller with the given
	// environment. It is called often, so it starts no process.
	Describe(env []string) Description

	// Open starts the runtime, with a new conversation or the one named by
	// spec.Resume. ctx bounds only the opening, not the session. To refuse
	// with a particular code, return an *Error.
	Open(ctx context.Context, spec Spec) (Session, error)
}

// An Installer is a Provider that can fetch its own runtime. The seam calls
// Install before a start whenever Description.Unready is set.
type Installer interface {
	// Install reports its progress as lines of text.
	Install(ctx context.Context, env []string, progress io.Writer) error
}

// A Prober is a Provider that must ask its runtime what it can do. The seam calls
// Probe whenever Description.Unprobed is set.
type Prober interface {
	// Probe starts the runtime with spec.Launch, makes no model request, and
	// remembers the answer for Describe. The spec's workspace is empty.
	Probe(ctx context.Context, spec Spec) error
}

// An Examiner is a Provider that can say more of its runtime than that it starts.
type Examiner interface {
	// Examine opens a session as Open would, makes no model request, and closes it.
	Examine(ctx context.Context, spec Spec) (Checkup, error)
}

// A VendorNamer is a Provider that can say who gets to see what its model is sent.
type VendorNamer interface {
	// Vendor names a company or a server, for a person. modelProvider is as in a Spec.
	Vendor(env []string, modelProvider string) string
}

// A Checkup is what starting a provider's runtime has shown. It holds no secret.
type Checkup struct {
	// Version is the runtime's own, and Tested is the one that its provider is
	// tested with. Either may be unknown.
	Version, Tested string
	// Login says what a turn would be billed to. If there is nothing, NoLogin
	// says so, with the remedy.
	Login, NoLogin string
	// Far names the machine and the gateway that answered for a Remote provider. That
	// gateway sets the rest.
	Far string

	// The seam sets these. Sandboxed means that the session opened with its shell
	// at WorkspaceWrite, and NoSandbox says why it opened only without.
	Sandboxed bool
	NoSandbox string
}

// A Session is one conversation with a live runtime.
type Session interface {
	// Turn gives the runtime one message and returns when the turn has ended.
	// The seam never runs two turns of a session at once.
	//
	// Once the runtime has accepted the message, Turn emits an EventMessage
	// with its ID. The answer is read from the EventText events. emit may be
	// called from any goroutine; events after Turn returns are dropped.
	//
	// Cancelling ctx interrupts the turn: end its running commands and return
	// Aborted, leaving the session usable. A failure that the runtime reports
	// is an Outcome. An error means that the runtime is lost, and counts as
	// FailureCrash unless the Outcome names another failure.
	Turn(ctx context.Context, message Message, emit func(Event)) (Outcome, error)

	// Close lets the runtime save its conversation and ends it. It is also
	// called during a Turn that outlasts its cancellation.
	Close() error
}

// A Steerer is a Session that can add a message to the running turn.
type Steerer interface {
	// Steer hands over the message without waiting for the model. When the
	// turn takes it in, the turn emits an EventMessage with its ID. If the turn
	// ends first, the runtime must forget the message: the seam makes it the
	// next turn, as it does when Steer fails. Steer is called only after the
	// turn's own message was accepted, and may race with the turn's end.
	Steer(ctx context.Context, message Message) error
}

// A Chooser is a Session that knows which models a person could switch to.
type Chooser interface {
	// Choices is called between turns, also before the first.
	Choices(ctx context.Context) (Choices, error)
}

// Choices are the models that a runtime offers, and the ones in use.
type Choices struct {
	Model  string
	Effort string
	Models []ModelChoice
}

// A ModelChoice is one model, with the efforts that it takes.
type ModelChoice struct {
	// ID is what Spec.Model would say, and Name what a person would.
	ID, Name string
	Efforts  []string
}
