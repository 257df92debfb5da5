package door

import (
	"cmp"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// failureCodes are dsh's names for the seam's failures.
var failureCodes = map[seam.Failure]string{
	seam.FailureAuth:      "AUTH",
	seam.FailureRateLimit: "RATE_LIMIT",
	seam.FailureContext:   "CONTEXT_WINDOW_EXCEEDED",
	seam.FailureModel:     "SERVER",
	seam.FailureEmpty:     "EMPTY_RESPONSE",
	seam.FailureTimeout:   "TIMEOUT",
	seam.FailureCrash:     "TRANSPORT",
	seam.FailureProtocol:  "MALFORMED_RESPONSE",
}

// endReason returns the reason of a turn/end, and the problem if it is an error.
func endReason(result seam.Result, err error) (reason object, problem string) {
	code, problem := cmp.Or(failureCodes[result.Failure], "UNKNOWN"), result.Diagnostic
	switch {
	case err != nil:
		code, problem = string(fault.Of(err).Code), err.Error()
	case result.StopReason == seam.Completed:
		return object{"kind": "completed"}, ""
	case result.StopReason == seam.MaxTokens:
		return object{"kind": "max-tokens"}, ""
	case result.StopReason == seam.Aborted:
		return object{"kind": "aborted", "reason": object{"kind": "user"}}, ""
	case result.StopReason == seam.Refusal:
		code = "CONTENT_FILTER"
	}
	return object{"kind": "error", "error": object{"code": code, "message": problem}}, problem
}

// usageOf is nil if the tokens are unknown. dsh's input leaves out the cached ones.
func usageOf(usage seam.Usage) object {
	if usage.InputTokens == nil || usage.OutputTokens == nil {
		return nil
	}
	counts := object{"inputTokens": *usage.InputTokens, "outputTokens": *usage.OutputTokens}
	if cached := usage.CachedInputTokens; cached != nil {
		counts["inputTokens"], counts["cacheReadTokens"] = *usage.InputTokens-*cached, *cached
	}
	return counts
}
