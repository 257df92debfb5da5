package driver

import (
	"encoding/json"
	"time"
)

// An EventType says which fields of an Event are set.
type EventType string

// Events that providers emit.
const (
	// EventMessage says that the runtime took in the message with this ID.
	// The seam adds its Text, who it is From, and its Images without their data.
	EventMessage EventType = "message"
	// EventText is a piece of an assistant message. Pieces with the same ID
	// make one message, and the last message is the answer.
	EventText EventType = "text"
	// EventThought is a piece of the model's reasoning, grouped in the same way.
	EventThought EventType = "thought"
	// EventToolCall announces the call with this ID, described by Tool.
	EventToolCall EventType = "tool_call"
	// EventToolResult ends the call with this ID. Text is its output, and Tool
	// says whether it failed and what it changed.
	EventToolResult EventType = "tool_result"
	// EventPlan replaces the agent's Plan.
	EventPlan EventType = "plan"
	// EventUsage adds Usage to the turn's total, and may say how full the
	// Context is. The seam adds the provider that it is From.
	EventUsage EventType = "usage"
	// EventApproval records a decided Approval. Providers emit it only for
	// denials that the runtime made without calling Spec.Approve.
	EventApproval EventType = "approval"
	// EventNotice is Text from the runtime or the gateway, not the model. The gateway's
	// has a Verification as a check begins, and another as it ends.
	EventNotice EventType = "notice"
	// EventProgress is a sign of life. It is recorded only if it has Text. With
	// the ID of a running tool call, that says how the call stands.
	EventProgress EventType = "progress"
	// EventSession reports the Conversation, whenever it is new or has changed.
	EventSession EventType = "session"
	// EventQuota reports windows of the login's rate limit, as Quota. The seam keeps the
	// latest of each for the provider, and none in the transcript.
	EventQuota EventType = "quota"
)

// Events that only the seam emits.
const (
	// EventStart and EventEnd enclose each activation.
	EventStart EventType = "start"
	EventEnd   EventType = "end"
	// EventQuestion says that an Approval waits for a person, as the Question
	// with this ID. The EventApproval that follows has the same.
	EventQuestion EventType = "question"
	// EventResult ends each turn with its Result.
	EventResult EventType = "result"
	// EventStep says that a Step of a workflow has come to a new state.
	EventStep EventType = "step"
)

// An Event is one entry of a child's transcript.
type Event struct {
	// Seq and Time are set by the seam. Seq rises through a transcript.
	Seq  int64     `json:"seq,omitempty"`
	Time time.Time `json:"time,omitzero"`

	Type         EventType     `json:"type"`
	ID           string        `json:"id,omitempty"`
	From         string        `json:"from,omitempty"`
	Text         string        `json:"text,omitempty"`
	Images       []Image       `json:"images,omitempty"`
	Tool         *ToolCall     `json:"tool,omitempty"`
	Plan         []PlanStep    `json:"plan,omitempty"`
	Usage        *Usage        `json:"usage,omitempty"`
	Context      *ContextUse   `json:"context,omitempty"`
	Approval     *Approval     `json:"approval,omitempty"`
	Conversation *Conversation `json:"conversation,omitempty"`
	Verification *Verification `json:"verification,omitempty"`
	Result       *Result       `json:"result,omitempty"`
	Step         *Step         `json:"step,omitempty"`
	Quota        []QuotaWindow `json:"-"`
	// Memo is what an InProcess provider needs to rebuild its conversation, in a form that
	// only it reads. It comes back in Spec.History, where a notice is kept only if it has one.
	Memo json.RawMessage `json:"memo,omitempty"`
}

// A ToolCall describes a use of a tool by the child.
type ToolCall struct {
	Name string `json:"name,omitempty"`
	// Kind is empty for a tool that belongs to no group.
	Kind ToolGroup `json:"kind,omitempty"`
	// Title is what a person would call it: the command, path or query.
	Title string          `json:"title,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// Paths are the absolute paths of the files concerned.
	Paths  []string   `json:"paths,omitempty"`
	Diffs  []FileDiff `json:"diffs,omitempty"`
	Failed bool       `json:"failed,omitempty"`
}

// A FileDiff is a change to one file.
type FileDiff struct {
	Path string `json:"path"`
	// Hunks is the change in unified format, from the first "@@" line on.
	Hunks string `json:"hunks"`
}

// ContextUse says how much of the model's window the conversation fills, in tokens.
type ContextUse struct {
	Used int64 `json:"used"`
	Size int64 `json:"size"`
}

// A QuotaWindow is a span of time in which a login may use only so much.
type QuotaWindow struct {
	// Name tells it from the login's other windows, as in "5h" or "7d".
	Name        string  `json:"name"`
	UsedPercent float64 `json:"usedPercent"`
	// ResetsAt is when the window ends, if that is known.
	ResetsAt time.Time `json:"resetsAt,omitzero"`
}

// A PlanStep is one line of an agent's plan.
type PlanStep struct {
	Text string `json:"text"`
	// Status is "pending", "in_progress" or "completed".
	Status string `json:"status"`
}

// An Approval is a child's request to go beyond its permission.
type Approval struct {
	// CallID is the ID of the tool call that it belongs to, if there is one.
	CallID string `json:"callId,omitempty"`
	Tool   string `json:"tool"`
	// Action is the command, path or address asked for.
	Action  string `json:"action"`
	Reason  string `json:"reason,omitempty"`
	Allowed bool   `json:"allowed,omitempty"`
	// Directory is where a command would run, if the runtime says.
	Directory string `json:"directory,omitempty"`
	// Diff shows a person what an edit would do. For each file, a line says whether it
	// is written, edited, moved or deleted, and lines marked "-" and "+" follow.
	Diff string `json:"diff,omitempty"`
	// Scope is the same for two requests only if to allow one is to give the same power as
	// to allow the other: to edit the same files, or to run the same command in the same
	// way. It is empty if the provider cannot tell, and is not stored.
	Scope string `json:"-"`
}
