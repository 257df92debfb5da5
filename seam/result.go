package seam

import (
	"encoding/json"
	"time"
)

// A StopReason says how a turn ended.
type StopReason string

// Every turn ends in one of these ways.
const (
	Completed StopReason = "completed"
	Aborted   StopReason = "aborted"
	Errored   StopReason = "error"
	MaxTokens StopReason = "max-tokens"
	Refusal   StopReason = "refusal"
)

// A Failure classifies a turn that ended as Errored.
type Failure string

// The classes of failure.
const (
	FailureAuth      Failure = "auth"       // no login, or a rejected one
	FailureRateLimit Failure = "rate-limit" // a rate limit or an empty quota
	FailureContext   Failure = "context"    // the conversation outgrew the model's window
	FailureModel     Failure = "model"      // the model's server failed or could not be reached
	FailureSchema    Failure = "schema"     // the answer missed the schema, even after a repair
	FailureEmpty     Failure = "empty"      // the turn ended with no answer
	FailureTimeout   Failure = "timeout"    // a deadline passed
	FailureCrash     Failure = "crash"      // the runtime or its owner died
	FailureProtocol  Failure = "protocol"   // the runtime broke its own protocol
)

// An Outcome is how a turn ended.
type Outcome struct {
	StopReason StopReason `json:"stopReason"`
	Failure    Failure    `json:"failure,omitempty"`
	// Diagnostic gives the cause of anything but success, and what to do next.
	// Providers give the cause, and a remedy only if it is particular to their
	// runtime, such as its login command. The seam adds the general advice,
	// masks secrets and keeps it within 4 KiB.
	Diagnostic string `json:"diagnostic,omitempty"`
	// RetryAt is when a rate limit lifts, if that is known.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// Structured is the answer to a request with a schema. A provider sets it
	// only if it is not simply the answer's text; in a Result it has passed
	// validation.
	Structured json.RawMessage `json:"structured,omitempty"`
}

// A Result is the record of an ended turn.
type Result struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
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
	// Worktree is set if the child has one of its own.
	Worktree *Worktree `json:"worktree,omitempty"`
	// Attempts lists every provider that was tried, if there was more than one.
	// Usage and DurationMs then cover them all.
	Attempts []Attempt `json:"attempts,omitempty"`
}

// Usage counts what a turn spent. What is unknown is nil, not zero.
type Usage struct {
	// InputTokens includes the cached ones.
	InputTokens       *int64   `json:"inputTokens"`
	CachedInputTokens *int64   `json:"cachedInputTokens"`
	OutputTokens      *int64   `json:"outputTokens"`
	CostUSD           *float64 `json:"costUSD"`
}

func (u Usage) plus(v Usage) Usage {
	return Usage{
		InputTokens:       sumKnown(u.InputTokens, v.InputTokens),
		CachedInputTokens: sumKnown(u.CachedInputTokens, v.CachedInputTokens),
		OutputTokens:      sumKnown(u.OutputTokens, v.OutputTokens),
		CostUSD:           sumKnown(u.CostUSD, v.CostUSD),
	}
}

func sumKnown[T int64 | float64](a, b *T) *T {
	switch {
	case b == nil:
		return a
	case a == nil:
		return new(*b)
	}
	return new(*a + *b)
}
