package sdkrpc

import (
	"net/http"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A turnEnd is dsh's reason for the end of a turn.
type turnEnd struct {
	Kind  string
	Error modelError
}

// A modelError is dsh's account of a failed model request.
type modelError struct {
	Message, Code        string
	Status               int
	ProviderRetryAfterMs float64
}

func (e turnEnd) outcome() seam.Outcome {
	switch e.Kind {
	case "completed":
		return seam.Outcome{StopReason: seam.Completed}
	case "max-tokens":
		return seam.Outcome{StopReason: seam.MaxTokens}
	case "aborted", "interrupted":
		return seam.Outcome{StopReason: seam.Aborted}
	case "blocked":
		return seam.Outcome{StopReason: seam.Refusal}
	case "error":
		return e.Error.outcome()
	}
	return seam.Failed(seam.FailureProtocol, "dsh ended the turn for the unknown reason %.80q.", e.Kind)
}

func (e modelError) outcome() seam.Outcome {
	switch {
	case e.Code == "AUTH", strings.HasSuffix(e.Code, "_CREDENTIAL"):
		return seam.Failed(seam.FailureAuth, "%s. To log in to DeepSeek, set %s, or save a key on dsh's Models page.", strings.TrimSuffix(e.Message, "."), keyVariable)
	case e.Code == "RATE_LIMIT", e.Code == "QUOTA", e.Status == http.StatusPaymentRequired:
		outcome := seam.Failed(seam.FailureRateLimit, "%s", e.Message)
		if e.ProviderRetryAfterMs > 0 {
			outcome.RetryAt = time.Now().Add(time.Duration(e.ProviderRetryAfterMs) * time.Millisecond)
		}
		return outcome
	case e.Code == "CONTEXT_WINDOW_EXCEEDED":
		return seam.Failed(seam.FailureContext, "%s", e.Message)
	case e.Code == "EMPTY_RESPONSE":
		return seam.Failed(seam.FailureEmpty, "%s", e.Message)
	case e.Code == "CONTENT_FILTER":
		return seam.Outcome{StopReason: seam.Refusal, Diagnostic: e.Message}
	}
	return seam.Failed(seam.FailureModel, "%s", e.Message)
}
