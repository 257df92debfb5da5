package driver

import (
	"context"
	"encoding/json"
	"io"
)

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
	// messages, thoughts, tool calls and their results, and notices with a Memo. A turn
	// that was cut may have left a call with no result.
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
	// UserServers, unless empty, names the only ones that the session gets of the MCP
	// servers in the user's own settings for the runtime. They too run whatever
	// Permission says. Open refuses a name that is not there.
	UserServers []string

	// Workspace is the absolute path of the child's working directory.
	Workspace string
	// Origin is set if Workspace is in a child's worktree. It is the directory of the
	// user's own checkout that Workspace stands in for, whose settings restrict both.
	Origin string
	// CallerDirs are where the agents above the child work, and a root's further directories. The settings there restrict it too.
	CallerDirs []string
	// Scratch is a private directory that lasts as long as the session.
	Scratch string
	// StateDir is a private directory that lasts as long as the child, for what a Resume
	// needs. Whoever needs it makes it. A probe has none.
	StateDir string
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
	// NoInstructionFiles leaves out AGENTS.md, CLAUDE.md and their like, but no restriction.
	NoInstructionFiles bool

	Permission Permission
	// Network lets commands under WorkspaceWrite reach the network.
	Network bool
	// AddDirs are more directories to write in under WorkspaceWrite. They exist, and
	// their paths are absolute and have no links in them.
	AddDirs []string
	// Cache is set under WorkspaceWrite. It is one more such directory, for the caches of
	// the sandbox's build tools. Other children write there too, so nothing that runs
	// outside the sandbox may be pointed at it.
	Cache string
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

	// Terms are set for a Remote provider.
	Terms Terms
	// Progress, unless nil, tells the user why an opening or a start is taking long.
	Progress func(string)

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
	// Machine names the one that the runtime is on, if that is not this one.
	Machine string `json:"machine,omitempty"`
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
