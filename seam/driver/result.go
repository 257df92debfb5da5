package driver

import "encoding/json"

// A Result is the record of an ended turn. The seam makes it from the turn's events
// and its Outcome.
type Result struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
	Label    string `json:"label,omitempty"`
	Depth    int    `json:"depth"`
	Outcome
	// Output is the last assistant message that was not blank, even a partial one.
	Output     string     `json:"output"`
	Usage      Usage      `json:"usage"`
	Permission Permission `json:"permission"`
	// DepthLimit is "provider-managed" if the runtime may have started
	// sub-agents that the gateway did not count.
	DepthLimit string     `json:"depthLimit,omitempty"`
	Workspace  string     `json:"cwd"`
	Denials    []Approval `json:"denials"`
	DurationMs int64      `json:"durationMs"`
	// Obstacles are the limits that the turn's commands seem to have met.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	// Worktree is set if the child has one of its own.
	Worktree *Worktree `json:"worktree,omitempty"`
	// Verification is set if a verify command has checked the turn.
	Verification *Verification `json:"verification,omitempty"`
	// Attempts lists every provider that was tried, if there was more than one.
	// Usage and DurationMs then cover them all.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Handed is set in the first turn of a fork of a host's conversation. It has an
	// entry for each provider that was tried.
	Handed []Handover `json:"handed,omitempty"`

	// These are set for a workflow's run, whose Usage is that of its agents. Returned is what
	// its script returned, which Output has as text. Failures are the first 100 steps that failed.
	Returned json.RawMessage `json:"result,omitempty"`
	Agents   *AgentCounts    `json:"agents,omitempty"`
	Failures []Step          `json:"failures,omitempty"`
}

// A Handover says how much of a host's conversation a child was given, and who got to see it.
type Handover struct {
	Conversation string `json:"conversation"`
	// Entries counts messages, tool calls and their results, and Bytes their text.
	Entries  int    `json:"entries"`
	Bytes    int    `json:"bytes"`
	Provider string `json:"provider"`
	// Vendor is empty if the provider cannot say whose model it uses.
	Vendor string `json:"vendor,omitempty"`
}

// An Obstacle is a limit that a command met, to judge by its output.
type Obstacle struct {
	// Kind is "write", "network", "variable", or "rule" for a path that a setting closes.
	Kind string `json:"kind"`
	// Subject is the path or the variable, if it is known.
	Subject string `json:"subject,omitempty"`
	// Option is the JSON name of the request's option that would lift the limit, if one would.
	Option string `json:"option,omitempty"`
	// Message tells a person what happened, and the remedy.
	Message string `json:"message"`
}

// A Verification is the last check of a turn by the request's verify command.
type Verification struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// Attempts counts the turn's checks, this one included.
	Attempts int `json:"attempts"`
	// ExitCode is -1 if the command was cut short.
	ExitCode int `json:"exitCode"`
	// Output has both of the command's streams. Past 16 KiB, the middle is left out.
	Output string `json:"output"`
}

// An Attempt is one provider's go at a first turn that fell back.
type Attempt struct {
	Provider string `json:"provider"`
	Outcome
	Usage Usage `json:"usage"`
}

// A Worktree is the copy of a checkout that a child works in.
type Worktree struct {
	// Path is the top of the copy. It is deleted while the child is settled and
	// has changed nothing.
	Path string `json:"path"`
	// Checkout is the top of what was copied, and Origin the directory in it that
	// was asked for.
	Checkout string `json:"checkout"`
	Origin   string `json:"origin"`
	// Base is the commit that changes are measured from. It is Head, the
	// checkout's, unless there was uncommitted work to put on top of that.
	Base string `json:"base"`
	Head string `json:"head,omitempty"`
	// Included is nil unless the copy started with ignored files.
	Included *Included `json:"included,omitempty"`
	// Files is nil if it is not known, as after a crash. Caller.Diff looks again.
	Files []FileChange `json:"files"`
}

// Included lists the files that were copied into a worktree because the checkout's
// .worktreeinclude names them. A fork's are those that its source was given, by a setup
// too. They are never part of the child's change.
type Included struct {
	// Files counts them all.
	Files int `json:"files"`
	// Paths are the first 20. A directory that was copied whole is one path, which ends in a slash.
	Paths        []string `json:"paths"`
	OmittedPaths int      `json:"omittedPaths,omitempty"`
}

// A FileChange is what a child did to one file.
type FileChange struct {
	// Path starts at the top of the checkout.
	Path string `json:"path"`
	// Status is "added", "modified", "deleted" or "renamed".
	Status string `json:"status"`
	// From is the earlier path of a renamed file.
	From string `json:"from,omitempty"`
}
