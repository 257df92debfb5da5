package seam

import (
	"context"
	"encoding/json"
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

// A Description is what a Provider says of itself.
type Description struct {
	// Kind names the implementation, such as "codex".
	Kind         string
	Capabilities Capabilities
	// Tools maps each native tool that a filter may name to its group.
	Tools map[string]ToolGroup
	// Credentials are the variables that hold the runtime's own login, as
	// path.Match patterns. Other credentials never reach it.
	Credentials []string
	// GatewayTools is set if sessions offer Spec.Tools to the model.
	GatewayTools bool
	// MCPTransports are those of "stdio" and "http" that Spec.MCPServers may use.
	MCPTransports []string
	// Caveats says, in a sentence each, which promises the provider cannot keep.
	Caveats map[Caveat]string
	// InProcess marks a provider that is the agent itself. It keeps no
	// conversation, and gets Spec.History instead. Its children inherit its
	// model, and the programs that it launches get none of Spec.Hidden.
	InProcess bool
	// Unprobed is set while the capabilities await a Prober's Probe.
	Unprobed bool
	// Unready says why the runtime cannot start as things are, and the remedy.
	Unready error
}

// Capabilities lists what a provider really honours. A request for anything
// else is refused before a child exists.
type Capabilities struct {
	OutputSchema bool `json:"outputSchema"`
	// DepthLimit means that the runtime's own sub-agent tools are off, so the
	// gateway's count of depth is the whole truth.
	DepthLimit      bool `json:"depthLimit"`
	ToolFilter      bool `json:"toolFilter"`
	Persona         bool `json:"persona"`
	Model           bool `json:"model"`
	ModelProvider   bool `json:"modelProvider"`
	Effort          bool `json:"effort"`
	MaxOutputTokens bool `json:"maxOutputTokens"`
	Images          bool `json:"images"`
	// Continuable means that Open honours Spec.Resume.
	Continuable bool `json:"continuable"`
	// Steer means that the provider's sessions are Steerers.
	Steer bool `json:"steer"`
	// Fork means that a child may start from another's turns. The seam can retell
	// them in the first message, so this asks nothing more of a provider.
	Fork bool `json:"fork"`
	// InheritsParentContext makes a child a fork of its parent, unless it is
	// asked to be one of another.
	InheritsParentContext bool `json:"inheritsParentContext"`
	// AutoReview means that Open honours Spec.AutoReview.
	AutoReview bool `json:"autoReview"`
	// Permissions are the levels that the provider enforces.
	Permissions []Permission `json:"permissions"`
}

// A Spec is everything needed to open a session. A resumed session gets the
// Spec that it began with, because runtimes forget their restrictions.
type Spec struct {
	// Resume is the conversation to go on with, as last reported in an
	// EventSession. If it cannot be loaded, Open fails. Nil starts a new one.
	Resume *Conversation
	// Fork is another child's conversation, on the same kind of provider. The new
	// one is to hold its history up to its Checkpoint, and nothing else of it. If
	// Open fails, the seam opens again without Fork and retells the history.
	Fork *Conversation
	// History is what an InProcess provider's model has seen so far: whole
	// messages, thoughts, tool calls and their results. A turn that was cut may
	// have left a call with no result.
	History []Event
	// Persist asks the runtime to save the conversation for a later Resume.
	Persist bool
	// Root marks a person's own agent, as in an editor, instead of a delegated
	// one. It keeps the runtime's native features, such as sub-agents, as far as
	// Permission allows. The person may change Permission, Model and Effort
	// between one Open and the next.
	Root bool
	// MCPServers are the ones that a root's person has asked for. They run
	// whatever Permission says.
	MCPServers []MCPServer

	// Workspace is the absolute path of the child's working directory.
	Workspace string
	// Scratch is a private directory that lasts as long as the session.
	Scratch string
	// Env is the runtime's environment, already cleaned.
	Env []string
	// Hidden names the variables of Env that hold the runtime's own login.
	// Keep them from the commands that the model runs.
	Hidden []string

	// Instructions is text to add to the runtime's system prompt: the persona,
	// and then, but for a root, one paragraph on the child's scope.
	Instructions string
	// Persona is already in Instructions. It is here to be compared.
	Persona string
	// NoInstructionFiles leaves out the workspace's AGENTS.md and CLAUDE.md.
	NoInstructionFiles bool

	Permission Permission
	// Network lets commands under WorkspaceWrite reach the network.
	Network bool
	// Filter holds native tool names only: the seam has expanded the groups.
	Filter ToolFilter
	// Tools are the gateway's own, to offer whatever Filter and Permission say.
	// A call may take hours, and calls may overlap.
	Tools []Tool
	// Schema is the caller's JSON Schema for the answer, as written.
	Schema json.RawMessage

	Model           string
	ModelProvider   string
	Effort          string
	MaxOutputTokens int

	// AutoReview asks for a second model to vet each call that acts.
	AutoReview bool
	// Orders returns the task and the later messages of a person or the parent:
	// all that can authorize an action, as reports and forked turns cannot.
	Orders func() []string

	// Approve decides a request to go beyond Permission, and records it. It may
	// wait for a person.
	Approve func(context.Context, Approval) bool

	// Trace, unless nil, takes each message that the provider exchanges with its
	// runtime or model by other means than Launch.
	Trace func(sent bool, message string)

	// Launch starts a program in Workspace, with Env plus the given NAME=value
	// entries, and returns its standard input and output. The program runs
	// under a keeper: Close closes its input, and returns when it and all its
	// descendants are gone. If it fails, Read ends with an error that says how.
	// The seam ends whatever a session leaves running.
	Launch func(argv []string, env ...string) (io.ReadWriteCloser, error)
}

// An MCPServer is a server whose tools a model is to get. It has either a Command
// or a URL, and is never stored.
type MCPServer struct {
	Name    string
	Command []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

// A Conversation identifies a session in its runtime.
type Conversation struct {
	ID string `json:"id,omitempty"`
	// Model and Effort are what the runtime chose. A resume asks for them by
	// name, so that a changed default does not change the child.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Runtime is the runtime's name and version, as it reported them.
	Runtime string `json:"runtime,omitempty"`
	// Reopen is the command that opens the conversation in the runtime's own
	// client.
	Reopen []string `json:"reopen,omitempty"`
	// Checkpoint marks the end of a turn, in a form that only the provider reads.
	// To report one, as each turn ends, is to promise to honour Spec.Fork.
	Checkpoint string `json:"checkpoint,omitempty"`
	// State is anything else that the provider needs to resume. It is stored,
	// so it holds no secret.
	State json.RawMessage `json:"state,omitempty"`
}

// A Message is one input to a child.
type Message struct {
	// ID is a UUID, given by the seam.
	ID     string  `json:"id,omitempty"`
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
}

// An Image is a PNG, JPEG, GIF or WebP picture.
type Image struct {
	// MediaType is set by the seam, from the data.
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data,omitempty"`
}

// A Tool is one of the gateway's tools for a model, bound to its caller.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	// ReadOnly marks a tool that changes nothing.
	ReadOnly bool
	// Call checks its own arguments. progress may be nil.
	Call func(ctx context.Context, arguments json.RawMessage, progress func(string)) ToolResult
}

// A ToolResult is what a Tool returns to the model. Text and Structured each
// tell the whole story, since a host shows only one of them.
type ToolResult struct {
	Text       string
	Structured any
	IsError    bool
}
