package claudecode

import (
	"cmp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const loginRemedy = "Log in with `claude auth login`, or set ANTHROPIC_API_KEY."

// outcome classifies a result. Its subtype is no guide: most failures are a "success".
func (r run) outcome(m *sdkMessage) driver.Outcome {
	cause := cmp.Or(strings.Join(m.Errors, "; "), m.Result, "Claude Code ended the turn with "+cmp.Or(m.TerminalReason, m.Subtype))
	switch m.TerminalReason {
	case "aborted_streaming", "aborted_tools":
		return driver.Outcome{StopReason: driver.Aborted}
	case "prompt_too_long", "blocking_limit", "rapid_refill_breaker":
		return driver.Failed(driver.FailureContext, "%s", cause)
	case "structured_output_retry_exhausted":
		// Claude Code's validator said no, but only the seam's counts.
		return driver.Outcome{StopReason: driver.Completed, Structured: r.candidate}
	}
	switch {
	case m.StopReason == "refusal":
		return driver.Outcome{StopReason: driver.Refusal, Diagnostic: cause}
	case !m.IsError && (m.TerminalReason == "completed" || m.TerminalReason == "stop_hook_prevented"):
		return driver.Outcome{StopReason: driver.Completed, Structured: r.candidate}
	}
	switch r.errorClass {
	case "max_output_tokens":
		return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: "the model reached its limit of output tokens each time that Claude Code asked it to go on"}
	case "authentication_failed":
		// Its own advice is a command of the interactive client.
		cause = strings.NewReplacer(" · Please run /login", "", "Please run /login · ", "").Replace(cause)
		return driver.Failed(driver.FailureAuth, "%s. %s", strings.TrimSuffix(cause, "."), loginRemedy)
	case "oauth_org_not_allowed", "account_on_hold", "verification_required", "cloud_credential_error":
		return driver.Failed(driver.FailureAuth, "%s", cause)
	case "rate_limit", "billing_error":
		return driver.Outcome{StopReason: driver.Errored, Failure: driver.FailureRateLimit, Diagnostic: cause, RetryAt: r.retryAt}
	}
	return driver.Failed(driver.FailureModel, "%s", cause)
}
