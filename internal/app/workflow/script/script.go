// Package script runs a workflow's JavaScript, which is untrusted, in a process of its own.
//
// The script has no files, network or environment. It moves in lockstep with its caller: each
// [Reply] lets it run until it can only wait, and the [Progress] lists what it has asked for
// meanwhile. So the same replies in the same order always give the same calls.
package script

import (
	"encoding/json"
	"regexp"
	"time"
)

// The limits of a script.
const (
	MaxSize   = 512 << 10
	MaxAgents = 1000
	// maxSteps bounds the other calls that wait for a reply, timers included.
	maxSteps = 10_000
	// Log lines past these are dropped, or cut.
	maxNotes, maxNote = 10_000, 4 << 10
	// maxWaiting bounds the text of all calls that wait for their replies. It fits in one line of the wire.
	maxWaiting = 48 << 20
	maxResult  = 8 << 20
	maxMemory  = 256 << 20
	// maxBusy is the processor time that a script may use between two replies.
	maxBusy  = 5 * time.Second
	maxDepth = 2000
)

// A Source is a script, with the name by which its lines are reported.
type Source struct {
	Name string `json:"name"`
	Text string `json:"text,omitempty"`
}

// A Dialect is the product whose semantics a script has.
type Dialect string

// The dialects, each named as the provider of its product is.
const (
	Dsh        Dialect = "dsh"
	ClaudeCode Dialect = "claude-code"
)

// leadingMeta has the word export as its group.
var leadingMeta = regexp.MustCompile(`^(?:\s|//.*\n|/\*(?s:[^*]|\*+[^*/])*\*+/)*(export)\s+const\s+meta\b`)

// Dialect goes by how the script begins.
func (s Source) Dialect() Dialect {
	if leadingMeta.MatchString(s.Text) {
		return ClaudeCode
	}
	return Dsh
}

// Meta is what a script in Claude Code's dialect says of itself.
type Meta struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// A Setup is all that a script starts with.
type Setup struct {
	Source Source          `json:"source"`
	Args   json.RawMessage `json:"args,omitempty"`
	// Seed decides what Math.random gives.
	Seed      string   `json:"seed"`
	MaxAgents int      `json:"maxAgents"`
	Defaults  Defaults `json:"defaults"`
}

// Defaults are those of the run's options that a script can see.
type Defaults struct {
	Backend    string `json:"backend"`
	Permission string `json:"permission"`
	Verify     string `json:"verify,omitempty"`
	Budget     int64  `json:"budget,omitempty"`
	// Backends are those that it can name.
	Backends []string `json:"backends"`
}

// A Kind says what a Call asks for.
type Kind string

// These have an agent work.
const (
	Agent  Kind = "agent"
	Send   Kind = "send"
	Review Kind = "review"
)

// These also wait for a reply. Load gives the Source of a nested script.
const (
	Diff  Kind = "diff"
	Exec  Kind = "exec"
	Apply Kind = "apply"
	Ask   Kind = "ask"
	Sleep Kind = "sleep"
	Load  Kind = "load"
)

// These take no reply. Caught says that a function has thrown inside parallel or pipeline.
const (
	Phase  Kind = "phase"
	Log    Kind = "log"
	Caught Kind = "caught"
)

// IsAgent reports whether such a call has an agent work.
func (k Kind) IsAgent() bool { return k == Agent || k == Send || k == Review }

// IsNote reports whether such a call takes no reply.
func (k Kind) IsNote() bool { return k == Phase || k == Log || k == Caught }

// A Call is something that the script asks for.
type Call struct {
	ID    int    `json:"id"`
	Label string `json:"label,omitempty"`
	Phase string `json:"phase,omitempty"`
	// Mistake is set if what was Caught is an error of the language or a refused call, and none that the script made.
	Mistake bool `json:"mistake,omitempty"`
	Work
}

// Work is the part of a call that decides what is done.
type Work struct {
	Kind Kind `json:"kind"`
	// Text is the prompt, command, question, name or line.
	Text string `json:"text,omitempty"`
	// Child is the id of the child that the call is about.
	Child string `json:"child,omitempty"`

	Backend       string          `json:"backend,omitempty"`
	Model         string          `json:"model,omitempty"`
	ModelProvider string          `json:"provider,omitempty"`
	Effort        string          `json:"effort,omitempty"`
	AgentType     string          `json:"agentType,omitempty"`
	Schema        json.RawMessage `json:"schema,omitempty"`
	Permission    string          `json:"permission,omitempty"`
	Worktree      bool            `json:"worktree,omitempty"`
	// Verify is nil for the run's own, and empty for none.
	Verify      *string `json:"verify,omitempty"`
	Continuable bool    `json:"continuable,omitempty"`

	// IsPath is set if a Load names a file.
	IsPath  bool  `json:"isPath,omitempty"`
	DelayMs int64 `json:"delayMs,omitempty"`
}

// A Reply ends a call, with a value or by throwing.
type Reply struct {
	ID    int             `json:"id"`
	Value json.RawMessage `json:"value,omitempty"`
	Error *Refusal        `json:"error,omitempty"`
	// Tokens are what the call has spent.
	Tokens int64 `json:"tokens,omitempty"`
}

// A Refusal is thrown in the script as an Error with this code.
type Refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Progress is what a script has done since its start, or its last reply.
type Progress struct {
	Calls []Call `json:"calls,omitempty"`
	// Once the script has ended, it has Returned some JSON or has a Fault.
	Returned string `json:"returned,omitempty"`
	Fault    *Fault `json:"fault,omitempty"`
}

// IsOver reports whether the script has ended.
func (p Progress) IsOver() bool { return p.Returned != "" || p.Fault != nil }

// A Fault is why a script cannot go on.
type Fault struct {
	// Place is the script's name and line, if they are known.
	Place   string `json:"place,omitempty"`
	Message string `json:"message"`
	// Runaway is set if it has passed a limit, and did not just throw.
	Runaway bool `json:"runaway,omitempty"`
}

func (f *Fault) Error() string {
	if f.Place == "" {
		return f.Message
	}
	return f.Place + ": " + f.Message
}
