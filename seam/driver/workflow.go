package driver

import "encoding/json"

// A Step is one thing that a workflow's script has asked for. No provider reports one.
type Step struct {
	// ID stays the same as the step goes through its states, and when it is reused.
	ID string `json:"id"`
	// Number is its place among the calls of this turn, from 1.
	Number int `json:"number"`
	// Kind is "agent", or else "send", "review", "diff", "exec", "apply" or "ask". Among
	// a result's Failures, a function that threw inside parallel or pipeline is a "callback"
	// or, if the script did not mean to throw, a "mistake". A call that it never waited for is "dropped".
	Kind string `json:"kind"`
	// State is "queued", "running", "completed", "failed" or "reused".
	State    string `json:"state"`
	Label    string `json:"label,omitempty"`
	Phase    string `json:"phase,omitempty"`
	Provider string `json:"provider,omitempty"`
	// Child is the id of the child that does the step, once there is one.
	Child string `json:"child,omitempty"`
	// Diagnostic says why it failed, or what it waits for.
	Diagnostic string `json:"diagnostic,omitempty"`
	// Journal is what a resume needs, in a form that only the workflow engine reads.
	Journal json.RawMessage `json:"journal,omitempty"`
}

// AgentCounts says what became of the agents that one turn of a workflow asked for.
type AgentCounts struct {
	Started int `json:"started"`
	// Reused are those whose work an earlier turn had paid for.
	Reused int `json:"reused"`
	Failed int `json:"failed"`
}
