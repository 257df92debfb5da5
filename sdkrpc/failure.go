package sdkrpc

import (
	"net/http"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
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

func (e turnEnd) outcome() driver.Outcome {
	switch e.Kind {
	case "completed":
		return driver.Outcome{StopReason: driver.Completed}
	case "max-tokens":
		return driver.Outcome{StopReason: driver.MaxTokens}
	case "aborted", "interrupted":
		return driver.Outcome{StopReason: driver.Aborted}
	case "blocked":
		return driver.Outcome{StopReason: driver.Refusal}
	case "error":
		return e.Error.outcome()
	}
	return driver.Failed(driver.FailureProtocol, "dsh ended the turn for the unknown reason %.80q.", e.Kind)
}

func (e modelError) outcome() driver.Outcome {
	switch {
	case e.Code == "AUTH", strings.HasSuffix(e.Code, "_CREDENTIAL"):
		return driver.Failed(driver.FailureAuth, "%s. To log in to DeepSeek, set %s, or save a key on dsh's Models page.", strings.TrimSuffix(e.Message, "."), keyVariable)
	case e.Code == "RATE_LIMIT", e.Code == "QUOTA", e.Status == http.StatusPaymentRequired:
		outcome := driver.Failed(driver.FailureRateLimit, "%s", e.Message)
		if e.ProviderRetryAfterMs > 0 {
			outcome.RetryAt = time.Now().Add(time.Duration(e.ProviderRetryAfterMs) * time.Millisecond)
		}
		return outcome
	case e.Code == "CONTEXT_WINDOW_EXCEEDED":
		return driver.Failed(driver.FailureContext, "%s", e.Message)
	case e.Code == "EMPTY_RESPONSE":
		return driver.Failed(driver.FailureEmpty, "%s", e.Message)
	case e.Code == "CONTENT_FILTER":
		return driver.Outcome{StopReason: driver.Refusal, Diagnostic: e.Message}
	}
	return driver.Failed(driver.FailureModel, "%s", e.Message)
}
