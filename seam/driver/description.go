package driver

// A Description is what a Provider says of itself.
type Description struct {
	// Kind names the implementation, such as "codex".
	Kind         string
	Capabilities Capabilities
	// Tools maps each native tool that a filter may name to its group.
	Tools map[string]ToolGroup
	// ReadsByShell is set if only the shell can read a text file.
	ReadsByShell bool
	// Credentials are the variables that hold the runtime's own login, as
	// path.Match patterns. Other credentials never reach it.
	Credentials []string
	// Login tells a person how to log in to the runtime, in a sentence.
	Login string `json:"-"`
	// GatewayTools is set if sessions offer Spec.Tools to the model.
	GatewayTools bool
	// MCPTransports are those of "stdio" and "http" that Spec.MCPServers may use.
	MCPTransports []string
	// AddDirs is set if Open honours Spec.AddDirs.
	AddDirs bool
	// UserServers is set if Open honours Spec.UserServers.
	UserServers bool
	// Caveats says, in a sentence each, which promises the provider cannot keep.
	Caveats map[Caveat]string
	// InProcess marks a provider that is the agent itself. It keeps no
	// conversation, and gets Spec.History instead. Its children inherit its
	// model, and the programs that it launches get none of Spec.Hidden.
	InProcess bool
	// Remote is set if the provider's children work on another machine.
	Remote *Remote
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

// A Caveat names a promise that a provider cannot keep for its runtime, and that
// no request could be refused for. The conformance suite still tests the promise,
// and reports a miss as a skip.
type Caveat string

// The caveats that a Description may give.
const (
	// CaveatUsage means that token counts may be missing, or cover part of a turn.
	CaveatUsage Caveat = "usage"
	// CaveatFailureClass means that a failed turn may be given the wrong Failure,
	// and may have the runtime's error message as its output.
	CaveatFailureClass Caveat = "failure-class"
	// CaveatEndings means that a refusal or a cut-off answer may pass for another
	// ending, even for a completed turn. A failure still ends as Errored.
	CaveatEndings Caveat = "endings"
	// CaveatPrompt means that the runtime may act on /commands and @files in a prompt.
	CaveatPrompt Caveat = "prompt"
	// CaveatRepository means that the runtime decides which of a repository's
	// hooks, servers and instruction files it loads.
	CaveatRepository Caveat = "repository"
	// CaveatLogin means that the model's commands can see the runtime's own login.
	CaveatLogin Caveat = "login"
	// CaveatNetwork means that commands can reach the network at every level.
	CaveatNetwork Caveat = "network"
	// CaveatApproval means that no approval lets an action out of the sandbox.
	CaveatApproval Caveat = "approval"
)
