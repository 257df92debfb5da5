// Package workflow runs the scripts of dsh and Claude Code on any mix of agents.
//
// A run is a child with no model. [Engine.Start] and [Engine.Resume] give it a [Job], and the
// process that owns it calls [Engine.Conduct] for each pass through the script. A pass replays
// what the run's journal still has a use for, and pays only for the rest.
package workflow

import (
	"cmp"
	"context"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// An Engine starts and conducts the runs of one service.
type Engine struct {
	Service *seam.Service
	// Env is the user's environment, and Home the gateway's directory.
	Env  []string
	Home string
}

// A Run is one that has been given its job.
type Run struct {
	seam.Receipt
	Job Job
	// After is the Seq that the events of its present pass follow.
	After int64
}

// Start starts a run, whose agents have the request's options as their defaults. Without a
// provider, they run on the product that the script was written for.
func (e Engine) Start(ctx context.Context, me *seam.Caller, request seam.Request, job Job) (Run, error) {
	meta, err := e.check(ctx, job)
	if err != nil {
		return Run{}, err
	}
	request.Mode, request.Prompt = seam.Workflow, job.orders()
	request.Provider = cmp.Or(request.Provider, string(job.Script.Dialect()))
	request.Label = cmp.Or(request.Label, meta.Name, job.Script.Name)
	receipt, err := me.Start(ctx, request)
	if err != nil || !receipt.Reused {
		return Run{Receipt: receipt, Job: job}, err
	}
	found, err := find(ctx, me, receipt.ID)
	if !found.running { // What it did is no news.
		found.After = found.end
	}
	return found.Run, err
}

// Resume goes on with a run, whose job change may edit. If its script is running and nothing
// is changed, it goes on as it is, and the receipt says Reused. Its live agents go on in any case.
func (e Engine) Resume(ctx context.Context, me *seam.Caller, id string, change func(*Job)) (Run, error) {
	found, err := find(ctx, me, id)
	if err != nil {
		return Run{}, err
	}
	found.Job.RerunCut = false
	next := found.Job
	if change(&next); found.running && next.orders() == found.Job.orders() {
		return found.Run, nil
	}
	if found.running && next.Items() != nil && !next.HasArgsOf(found.Job.orders()) {
		return Run{}, seam.Errorf(seam.CodeConflict, "the map %s is still at work on other items or another prompt; wait for it, stop it, or use another key", found.ID)
	}
	if _, err := e.check(ctx, next); err != nil {
		return Run{}, err
	}
	if found.running {
		if found, err = interrupt(ctx, me, found); err != nil {
			return Run{}, err
		}
	}
	receipt, err := inner.Of(me).ResumeWorkflow(ctx, found.ID, next.orders())
	return Run{receipt, next, found.end}, err
}

// interrupt ends the script of a run, and returns how that then stands. Unlike an agent, a command would end with it.
func interrupt(ctx context.Context, me *seam.Caller, run standing) (standing, error) {
	for _, command := range run.commands {
		return run, seam.Errorf(seam.CodeConflict, "%s is running the command %q, which a change would cut short; try again when that has ended, or stop the run first", run.ID, command)
	}
	if err := me.Interrupt(ctx, run.ID); err != nil {
		return run, err
	}
	return find(ctx, me, run.ID)
}

// A standing is how a run stands, by its transcript.
type standing struct {
	Run
	running bool
	// end is the Seq of its last event.
	end int64
	// commands has the labels of those that are under way, by their steps' ids.
	commands map[string]string
}

func find(ctx context.Context, me *seam.Caller, id string) (standing, error) {
	child, err := me.Get(id)
	if err != nil {
		return standing{}, err
	}
	if child.Mode != seam.Workflow {
		return standing{}, invalid("%s is a %s child, and not the run of a workflow; name a run, or use another key", child.ID, child.Mode)
	}
	run := standing{Run: Run{Receipt: seam.Receipt{ID: child.ID, Reused: true}}, running: child.State == seam.Running}
	var orders string
	for event, err := range me.Events(ctx, child.ID, 0, false) {
		switch step := event.Step; {
		case err != nil:
			return standing{}, err
		case event.Type == seam.EventMessage && event.From != "gateway":
			orders, run.After, run.commands = event.Text, run.end, map[string]string{}
		case step != nil && step.Kind == string(script.Exec) && step.State == running:
			run.commands[step.ID] = step.Label
		case step != nil:
			delete(run.commands, step.ID)
		}
		run.end = event.Seq
	}
	run.Job, err = parseOrders(orders)
	return run, err
}

// check refuses a job that could not begin.
func (e Engine) check(ctx context.Context, job Job) (script.Meta, error) {
	if err := job.validate(); err != nil {
		return script.Meta{}, err
	}
	for _, route := range job.Routes {
		if _, err := e.Service.Describe(ctx, route.Provider); err != nil {
			return script.Meta{}, err
		}
	}
	meta, err := inspect(ctx, job.Script)
	if flaw, ok := errors.AsType[*script.Fault](err); ok {
		return meta, invalid("%v", flaw)
	}
	return meta, err
}

func invalid(format string, args ...any) error {
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}

func refusalOf(err error) *script.Refusal {
	refusal := fault.Of(err)
	return &script.Refusal{Code: string(refusal.Code), Message: refusal.Message}
}
