package protocol

import "encoding/json"

// A Notification carries one update of a session. To read one, decode it as a
// Notification[Head] and, unless it is a Chunk, again with the type that its Kind calls for.
type Notification[Update any] struct {
	SessionID string `json:"sessionId"`
	Update    Update `json:"update"`
}

// Head is what every update has, and the whole of a Chunk, as those come in
// floods. Another kind's content does not fit, and is to be left out.
type Head struct {
	Chunk
	Meta json.RawMessage `json:"_meta,omitempty"`
}

// Kinds of update, with their types.
const (
	UpdateUserMessage  = "user_message_chunk"        // Chunk
	UpdateAgentMessage = "agent_message_chunk"       // Chunk
	UpdateAgentThought = "agent_thought_chunk"       // Chunk
	UpdateToolCall     = "tool_call"                 // ToolUpdate
	UpdateToolProgress = "tool_call_update"          // ToolUpdate
	UpdatePlan         = "plan"                      // Plan
	UpdateUsage        = "usage_update"              // UsageUpdate
	UpdateNotice       = "notice"                    // Notice
	UpdateMode         = "current_mode_update"       // ModeUpdate
	UpdateConfig       = "config_option_update"      // ConfigUpdate
	UpdateSessionInfo  = "session_info_update"       // InfoUpdate
	UpdateCommands     = "available_commands_update" // CommandsUpdate
)

// A Chunk is a piece of a message or a thought.
type Chunk struct {
	Kind      string       `json:"sessionUpdate"`
	MessageID string       `json:"messageId,omitempty"`
	Content   ContentBlock `json:"content"`
}

// A ToolUpdate announces a tool call, with its Title, or changes one.
type ToolUpdate struct {
	Kind string `json:"sessionUpdate"`
	ToolCall
}

// Statuses of a tool call. A step of a plan has one of the first three.
const (
	StatusPending    = "pending"
	StatusInProgress = "in_progress"
	StatusCompleted  = "completed"
	StatusFailed     = "failed"
)

// A ToolCall describes a call. In an update, what is left out stays as it was.
type ToolCall struct {
	ID    string `json:"toolCallId"`
	Title string `json:"title,omitempty"`
	Name  string `json:"name,omitempty"`
	// ToolKind is read, edit, delete, move, search, execute, think, fetch,
	// switch_mode or other.
	ToolKind  string          `json:"kind,omitempty"`
	Status    string          `json:"status,omitempty"`
	Content   []ToolContent   `json:"content,omitempty"`
	Locations []Location      `json:"locations,omitempty"`
	RawInput  json.RawMessage `json:"rawInput,omitempty"`
	RawOutput json.RawMessage `json:"rawOutput,omitempty"`
}

// Types of ToolContent.
const (
	ContentPlain = "content"
	ContentDiff  = "diff"
)

// ToolContent is a block of Content, or a diff of the file at Path. A diff always
// has NewText, and has no OldText if the file is new.
type ToolContent struct {
	Type    string       `json:"type"`
	Content ContentBlock `json:"content,omitzero"`
	Path    string       `json:"path,omitempty"`
	OldText *string      `json:"oldText,omitempty"`
	NewText *string      `json:"newText,omitempty"`
}

// A Location is a place in a file, whose Path is absolute.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// A Plan replaces the agent's plan.
type Plan struct {
	Kind    string      `json:"sessionUpdate"`
	Entries []PlanEntry `json:"entries"`
}

// A PlanEntry is one step, whose Priority is high, medium or low.
type PlanEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

// A UsageUpdate says how full the context is, and what the whole session has cost.
type UsageUpdate struct {
	Kind string `json:"sessionUpdate"`
	Used int64  `json:"used"`
	Size int64  `json:"size"`
	Cost *Cost  `json:"cost,omitempty"`
}

// A Cost is an amount in an ISO 4217 currency.
type Cost struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

// A Notice is text that is not the model's, with the Severity info, warning or
// error. It goes only to a client that takes notices.
type Notice struct {
	Kind        string `json:"sessionUpdate"`
	Severity    string `json:"severity"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
}

// A ModeUpdate says that the mode has changed.
type ModeUpdate struct {
	Kind   string `json:"sessionUpdate"`
	ModeID string `json:"currentModeId"`
}

// A ConfigUpdate holds every option of the session, after one has changed.
type ConfigUpdate struct {
	Kind          string         `json:"sessionUpdate"`
	ConfigOptions []ConfigOption `json:"configOptions"`
}

// An InfoUpdate gives the session a title.
type InfoUpdate struct {
	Kind  string `json:"sessionUpdate"`
	Title string `json:"title,omitempty"`
}

// A CommandsUpdate holds every command of the session.
type CommandsUpdate struct {
	Kind     string    `json:"sessionUpdate"`
	Commands []Command `json:"availableCommands"`
}

// A Command is run by a prompt that starts with a slash and its Name.
type Command struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Input       *CommandInput `json:"input,omitempty"`
}

// A CommandInput is the text that may follow a command's name.
type CommandInput struct {
	Hint string `json:"hint"`
}
