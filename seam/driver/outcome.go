package driver

import (
	"encoding/json"
	"fmt"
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
	FailureVerify    Failure = "verify"     // the last check by the verify command failed
	FailureEmpty     Failure = "empty"      // the turn ended with no answer
	FailureTimeout   Failure = "timeout"    // a deadline passed
	FailureCrash     Failure = "crash"      // the runtime or its owner died
	FailureProtocol  Failure = "protocol"   // the runtime broke its own protocol
	FailureScript    Failure = "script"     // a workflow's script threw or passed a limit, or a chat's command failed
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

// Failed returns the outcome of a turn that ended in an error. The diagnostic
// needs only the cause: the seam adds the usual advice for the class.
func Failed(failure Failure, format string, args ...any) Outcome {
	return Outcome{StopReason: Errored, Failure: failure, Diagnostic: fmt.Sprintf(format, args...)}
}

// Usage counts what a turn spent. What is unknown is nil, not zero.
type Usage struct {
	// InputTokens includes the cached ones.
	InputTokens       *int64   `json:"inputTokens"`
	CachedInputTokens *int64   `json:"cachedInputTokens"`
	OutputTokens      *int64   `json:"outputTokens"`
	CostUSD           *float64 `json:"costUSD"`
}
