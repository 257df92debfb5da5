package workflow

import (
	"encoding/json"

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

func (r *report) result(e ending) seam.Result {
	result := seam.Result{Outcome: e.Outcome, Returned: e.returned, Agents: &r.AgentCounts, Failures: r.failures}
	if json.Unmarshal(e.returned, &result.Output) != nil { // A text stands for itself, and null for nothing.
		result.Output = string(e.returned)
	}
	return result
}
