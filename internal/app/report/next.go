package report

import (
	"cmp"
	"slices"
)

// A Step is something to do to a backend, and the check that shows when it is done.
type Step struct {
	Check  string `json:"check"`
	Advice string `json:"advice"`
}

// nextStep goes by the order of the checks, in which the simpler things come first. What
// fails the run comes before a known failure, and that before a capability to add.
func (r *Report) nextStep() *Step {
	for _, wanted := range []func(Check) bool{
		Check.hasAccount,
		func(c Check) bool { return c.Known },
		func(c Check) bool { return c.Status == "skip" && c.Advice != "" },
	} {
		if i := slices.IndexFunc(r.Checks, wanted); i >= 0 {
			c := r.Checks[i]
			return &Step{c.Name, cmp.Or(c.Advice, "Mend this: "+c.Detail)}
		}
	}
	return nil
}
