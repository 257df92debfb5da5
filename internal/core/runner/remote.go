package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxMachines bounds the attempts of a child that may itself be what kills its machines.
const maxMachines = 3

// terms returns what a far gateway is to hold the child to.
func (r *Runner) terms() (terms driver.Terms, err error) {
	request := r.setup.Request
	terms.Timeout, terms.MayAsk = request.Timeout, request.Approve != nil || request.Approvals == task.AskPerson
	if _, network := policy.SetupBounds(r.child, r.config.Trees.Home); network {
		terms.Setup = request.Setup
	} else if request.Setup != "" && r.fresh {
		r.notices = append(r.notices, "The setup is not run on the far machine: there it has the network, which this child's may not have.")
	}
	terms.BudgetTokens, err = r.config.Journal.BudgetLeft()
	return terms, err
}

// onAnyMachine makes an attempt, and another if a pool loses the machine under it.
func (r *Runner) onAnyMachine(attempt func() report) report {
	seed, preface := r.setup.Seed, r.setup.Preface
	last := attempt()
	if remote := r.setup.Description.Remote; remote == nil || !remote.Pooled || r.setup.Persists() {
		return last
	}
	for tried := 1; errors.Is(last.failure, driver.ErrLost) && tried < maxMachines; tried++ {
		if reach := r.reachBeyondCopy(last); reach != "" {
			last.advise(" It was not started again, as " + reach + ".")
			break
		}
		earlier := last
		r.fresh, r.setup.Seed, r.setup.Preface = true, seed, preface
		if err := r.Open(context.Background()); err != nil {
			last.Outcome, last.failure = r.setup.conclude(driver.Outcome{}, err), err
			last.Attempts = append(attemptsOf(earlier.Result), driver.Attempt{Provider: last.Provider, Outcome: last.Outcome})
			break
		}
		r.notices = append(r.notices, fault.Message(earlier.failure)+". The child starts again on another machine.")
		last = attempt()
		last.accepted, last.Attempts = last.accepted || earlier.accepted, slices.Concat(attemptsOf(earlier.Result), attemptsOf(last.Result))
		last.follows(earlier)
	}
	return last
}

// reachBeyondCopy says how an attempt may have had an effect that was not lost with its machine.
func (r *Runner) reachBeyondCopy(attempt report) string {
	switch p := r.setup; {
	case !attempt.accepted:
		return ""
	case !p.Permission.Within(driver.WorkspaceWrite):
		return "it had full access"
	case p.Request.Network || len(p.Request.MCPServers) > 0:
		return "it had the network"
	case attempt.widened:
		return "it had been let beyond its permission"
	case r.config.Journal.HasMovedOn():
		return "it had delegated, or been told to end"
	}
	return ""
}
