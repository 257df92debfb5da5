package protocol

import (
	"encoding/json"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/mirror"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Hello says which session a link is for.
type Hello struct {
	Version int    `json:"version"`
	Program string `json:"program"`
	// Session is chosen by the near side: 32 hexadecimal digits. Whoever knows it can use the session.
	Session string `json:"session"`
	// Fresh is set until the near side has had a Welcome. Only then may the session be made.
	Fresh    bool   `json:"fresh,omitempty"`
	Provider string `json:"provider,omitempty"`
	// Env holds the variables that the near row names.
	Env map[string]string `json:"env,omitempty"`
	// Staged makes Env the whole environment, and the far gateway's home a new one in its HOME.
	Staged bool `json:"staged,omitempty"`
}

// Welcome describes the far side.
type Welcome struct {
	Version int    `json:"version"`
	Program string `json:"program"`
	Machine string `json:"machine"`
	// PatienceMs is how long the session outlasts its last request.
	PatienceMs int64       `json:"patienceMs"`
	Provider   Description `json:"provider"`
	// GatherMs is for each Pull, if requests are dear on this link.
	GatherMs int64 `json:"gatherMs,omitempty"`
}

// A Description is the part of a [driver.Description] that crosses a link.
type Description struct {
	Kind         string                      `json:"kind"`
	Capabilities driver.Capabilities         `json:"capabilities"`
	Tools        map[string]driver.ToolGroup `json:"tools,omitempty"`
	ReadsByShell bool                        `json:"readsByShell,omitempty"`
	Credentials  []string                    `json:"credentials,omitempty"`
	GatewayTools bool                        `json:"gatewayTools,omitempty"`
	UserServers  bool                        `json:"userServers,omitempty"`
	Caveats      map[driver.Caveat]string    `json:"caveats,omitempty"`
	Pooled       bool                        `json:"pooled,omitempty"`
}

// Open asks for a copy of a project, for one child.
type Open struct {
	// Project is 16 hexadecimal digits, and Copy 32. Resume is set if that has been opened before.
	Resume  bool   `json:"resume,omitempty"`
	Project string `json:"project"`
	Copy    string `json:"copy"`
	// Name is that of the checkout's directory, and Subdir leads from there to the child's.
	Name   string `json:"name"`
	Subdir string `json:"subdir"`
	Format string `json:"format"`
	// These are the checkout's list of shallow commits, and its own patterns of ignored files.
	Shallow  string `json:"shallow,omitempty"`
	Excludes string `json:"excludes,omitempty"`
	// Keep asks that a later session can go on with the child.
	Keep  bool  `json:"keep,omitempty"`
	Terms Terms `json:"terms"`
}

// Terms are the options of the far child, named as in a [driver.Spec].
type Terms struct {
	Permission         driver.Permission `json:"permission"`
	Network            bool              `json:"network,omitempty"`
	Filter             driver.ToolFilter `json:"filter,omitzero"`
	Tools              []Tool            `json:"tools,omitempty"`
	UserServers        []string          `json:"userServers,omitempty"`
	Instructions       string            `json:"instructions,omitempty"`
	NoInstructionFiles bool              `json:"noInstructionFiles,omitempty"`
	Schema             json.RawMessage   `json:"schema,omitempty"`
	Model              string            `json:"model,omitempty"`
	ModelProvider      string            `json:"modelProvider,omitempty"`
	Effort             string            `json:"effort,omitempty"`
	MaxOutputTokens    int               `json:"maxOutputTokens,omitempty"`
	AutoReview         bool              `json:"autoReview,omitempty"`
	Setup              string            `json:"setup,omitempty"`
	BudgetTokens       int64             `json:"budgetTokens,omitempty"`
	TimeoutMs          int64             `json:"timeoutMs,omitempty"`
	MayAsk             bool              `json:"mayAsk,omitempty"`
	// Aliases are near paths that stand for the top of the copy in Instructions.
	Aliases []string `json:"aliases,omitempty"`
}

// A Tool is one of the near gateway's, whose calls come back as items.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	ReadOnly    bool            `json:"readOnly,omitempty"`
}

// Opened says where the copy is.
type Opened struct {
	Top string `json:"top"`
	// Empty is set unless the copy still has the files of an earlier session.
	Empty bool `json:"empty,omitempty"`
	// Has are the tree and the commits that the project sent last, which often saves asking what it lacks.
	Has []string `json:"has,omitempty"`
}

// Objects are git's, by id.
type Objects struct {
	IDs []string `json:"ids"`
}

// A Chunk is a part of the pack for the Update with this ID.
type Chunk struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
	Data   []byte `json:"data,omitempty"`
}

// Update brings the last Chunk of a pack, which may be empty, and then makes to the copy
// the change from a tree to a state.
type Update struct {
	Chunk
	From string       `json:"from,omitempty"`
	To   mirror.State `json:"to"`
}

// A Turn is named by the ID of its first message.
type Turn struct {
	ID      string         `json:"id"`
	Message driver.Message `json:"message,omitzero"`
}

// Pull asks for the items after the first so many, and says that those have arrived.
type Pull struct {
	After int64 `json:"after"`
	// GatherMs is how long to wait for more once there is an event to send.
	GatherMs int64 `json:"gatherMs,omitempty"`
}

// Pulled has no items if a Beat has passed without one.
type Pulled struct {
	Items []Item `json:"items"`
}

// An Item is one thing that has happened. One of its fields is set, besides ID.
type Item struct {
	Event *driver.Event `json:"event,omitempty"`
	// A Question or a Call waits for the Reply with its ID, unless it is Withdrawn.
	ID        string           `json:"id,omitempty"`
	Question  *driver.Approval `json:"question,omitempty"`
	Call      *Call            `json:"call,omitempty"`
	Withdrawn bool             `json:"withdrawn,omitempty"`
	// One of these ends the turn.
	Outcome *driver.Outcome `json:"outcome,omitempty"`
	Refusal *driver.Error   `json:"refusal,omitempty"`
}

// A Call is of a [Tool].
type Call struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// A Reply decides a question, or ends a call.
type Reply struct {
	ID         string `json:"id"`
	Allowed    bool   `json:"allowed,omitempty"`
	Text       string `json:"text,omitempty"`
	Structured any    `json:"structured,omitempty"`
	IsError    bool   `json:"isError,omitempty"`
}

// Changes asks for a part of the archive of what the copy has that a tree has not. The
// first request with an ID records the copy.
type Changes struct {
	ID     string `json:"id"`
	From   string `json:"from"`
	Offset int64  `json:"offset,omitempty"`
}

// Changed has a part of a gzipped tar archive, and names the tree that it leads to.
type Changed struct {
	Tree string `json:"tree"`
	Data []byte `json:"data,omitempty"`
	More bool   `json:"more,omitempty"`
}
