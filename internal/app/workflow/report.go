package workflow

import (
	"encoding/json"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxListed bounds the failures in a result. The transcript has all of them.
const maxListed = 100

// A report sums up one pass.
type report struct {
	seam.AgentCounts
	failures []seam.Step
}

func (r *report) list(failure seam.Step) {
	if script.Kind(failure.Kind).IsAgent() {
		r.Failed++
	}
	if len(r.failures) < maxListed {
		r.failures = append(r.failures, failure)
	}
}

// mistake is the kind of failure that fails a run as an agent's does.
const mistake = "mistake"

func (r *report) caught(call script.Call) {
	failure := seam.Step{Kind: "callback", State: failed, Label: call.Label, Phase: call.Phase, Diagnostic: call.Text}
	if call.Mistake {
		failure.Kind = mistake
	}
	r.list(failure)
}

// dropped lists a call that had not begun when the script returned.
func (r *report) dropped(call script.Call) {
	if call.Kind != script.Sleep {
		r.list(seam.Step{Kind: "dropped", State: failed, Label: labelOf(call), Phase: call.Phase, Diagnostic: "The script returned before this began. Is an await missing?"})
	}
}

// HasFailures reports whether a run that has completed must still not pass for a success.
func HasFailures(run seam.Result) bool {
	return run.Agents != nil && run.Agents.Failed > 0 || slices.ContainsFunc(run.Failures, func(step seam.Step) bool { return step.Kind == mistake })
}

func (r *report) result(e ending) seam.Result {
	result := seam.Result{Outcome: e.Outcome, Returned: e.returned, Agents: &r.AgentCounts, Failures: r.failures}
	if json.Unmarshal(e.returned, &result.Output) != nil { // A text stands for itself, and null for nothing.
		result.Output = string(e.returned)
	}
	return result
}
