package fault

import (
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// MaxDiagnostic bounds a diagnostic, in bytes.
const MaxDiagnostic = 4 << 10

const (
	resumeAdvice = "A resume of the workflow reuses the agents that have finished."
	goesOn       = " The child goes on at the next send or resume."
)

var failureAdvice = map[driver.Failure]string{
	driver.FailureAuth:      "Check the provider's login or API key, then try again.",
	driver.FailureRateLimit: "Try again later, or use another provider.",
	driver.FailureContext:   "Start a new child with a shorter prompt or a narrower task.",
	driver.FailureModel:     "Check the model's name and that its server can be reached, then try again.",
	driver.FailureSchema:    "Try another model. If the schema is yours, simplify it, or say in the prompt what each field should hold.",
	driver.FailureVerify:    "The child's changes are kept. Read the check's output, and make sure that the command is right.",
	driver.FailureEmpty:     "Ask again, saying what the answer should contain.",
	driver.FailureTimeout:   "Allow more time, or split the task.",
	driver.FailureCrash:     "Check the workspace for half-done work before you try again.",
	driver.FailureScript:    resumeAdvice,
	driver.FailureProtocol:  "Check that the runtime's version is one that the gateway supports.",
}

var stopAdvice = map[driver.StopReason]string{
	driver.Aborted:   "Its work was cut short; check the workspace for half-done changes.",
	driver.MaxTokens: "Raise the limit, or ask for less.",
	driver.Refusal:   "The model declined the task; reword it, or use another model.",
}

// Explain makes a provider's outcome well-formed, and adds what to do next.
func Explain(outcome driver.Outcome, mode task.Mode) driver.Outcome {
	if outcome.StopReason == driver.Completed {
		return driver.Outcome{StopReason: driver.Completed, Structured: outcome.Structured}
	}
	if outcome.StopReason == driver.MaxTokens && text.Blank(outcome.Diagnostic) {
		outcome.Diagnostic = "The answer was cut at the output token limit."
	}
	advice, known := stopAdvice[outcome.StopReason]
	switch {
	case known:
		outcome.Failure = ""
	case outcome.StopReason != driver.Errored:
		outcome = driver.Failed(driver.FailureProtocol, "The provider ended the turn with the unknown reason %q.", outcome.StopReason)
	case failureAdvice[outcome.Failure] == "":
		outcome.Failure = driver.FailureModel
	}
	if !known {
		advice = failureAdvice[outcome.Failure]
	}
	if year := outcome.RetryAt.Year(); year < 2000 || year > 9999 {
		outcome.RetryAt = time.Time{} // JSON could not even hold it.
	} else {
		advice = "The limit lifts at " + outcome.RetryAt.Format(time.RFC3339) + ". " + advice
	}
	if mode == task.Continuable && (outcome.Failure == driver.FailureCrash || outcome.StopReason == driver.Aborted) {
		advice += goesOn
	}
	if mode == task.Workflow && advice != resumeAdvice {
		advice += " " + resumeAdvice
	}
	if outcome.Failure == driver.FailureVerify && mode == task.Continuable {
		advice += " To go on, send the child a hint."
	} else if outcome.Failure == driver.FailureVerify && mode == task.OneShot {
		advice += " To go on, fork the child with a hint."
	}
	// A runtime that is itself a gateway has given the advice already.
	cause := text.Clip(strings.TrimSpace(strings.TrimSuffix(strings.Replace(outcome.Diagnostic, advice, "", 1), goesOn)), MaxDiagnostic-len(advice)-len(". "))
	if cause != "" && !strings.HasSuffix(cause, ".") {
		cause += "."
	}
	outcome.Diagnostic, outcome.Structured = strings.TrimSpace(cause+" "+advice), nil
	return outcome
}
