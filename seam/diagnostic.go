package seam

import (
	"fmt"
	"strings"
	"time"
)

const maxDiagnostic = 4 << 10

var failureAdvice = map[Failure]string{
	FailureAuth:      "Check the provider's login or API key, then try again.",
	FailureRateLimit: "Try again later, or use another provider.",
	FailureContext:   "Start a new child with a shorter prompt or a narrower task.",
	FailureModel:     "Check the model's name and that its server can be reached, then try again.",
	FailureSchema:    "Try another model. If the schema is yours, simplify it, or say in the prompt what each field should hold.",
	FailureEmpty:     "Ask again, saying what the answer should contain.",
	FailureTimeout:   "Allow more time, or split the task.",
	FailureCrash:     "Check the workspace for half-done work before you try again.",
	FailureProtocol:  "Check that the runtime's version is one that the gateway supports.",
}

var stopAdvice = map[StopReason]string{
	Aborted:   "Its work was cut short; check the workspace for half-done changes.",
	MaxTokens: "Raise the limit, or ask for less.",
	Refusal:   "The model declined the task; reword it, or use another model.",
}

// explain makes a provider's outcome well-formed, and adds what to do next.
func explain(outcome Outcome, mode Mode) Outcome {
	if outcome.StopReason == Completed {
		return Outcome{StopReason: Completed, Structured: outcome.Structured}
	}
	if outcome.StopReason == MaxTokens && blank(outcome.Diagnostic) {
		outcome.Diagnostic = "The answer was cut at the output token limit."
	}
	advice, known := stopAdvice[outcome.StopReason]
	switch {
	case known:
		outcome.Failure = ""
	case outcome.StopReason != Errored:
		outcome = Failed(FailureProtocol, "The provider ended the turn with the unknown reason %q.", outcome.StopReason)
	case failureAdvice[outcome.Failure] == "":
		outcome.Failure = FailureModel
	}
	if !known {
		advice = failureAdvice[outcome.Failure]
	}
	if year := outcome.RetryAt.Year(); year < 2000 || year > 9999 {
		outcome.RetryAt = time.Time{} // JSON could not even hold it.
	} else {
		advice = "The limit lifts at " + outcome.RetryAt.Format(time.RFC3339) + ". " + advice
	}
	if mode == Continuable && (outcome.Failure == FailureCrash || outcome.StopReason == Aborted) {
		advice += " The child goes on at the next send or resume."
	}
	// A runtime that is itself a gateway has given the advice already.
	cause := clip(strings.TrimSpace(strings.Replace(outcome.Diagnostic, advice, "", 1)), maxDiagnostic-len(advice)-len(". "))
	if cause != "" && !strings.HasSuffix(cause, ".") {
		cause += "."
	}
	outcome.Diagnostic, outcome.Structured = strings.TrimSpace(cause+" "+advice), nil
	return outcome
}

// Failed returns the outcome of a turn that ended in an error. The diagnostic
// needs only the cause: the seam adds the usual advice for the class.
func Failed(failure Failure, format string, args ...any) Outcome {
	return Outcome{StopReason: Errored, Failure: failure, Diagnostic: fmt.Sprintf(format, args...)}
}
