package runner

import (
	"context"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A workflow's run has no runtime. While Conduct runs, any goroutine may call the methods of this file.

// Conduct is Turn for a run. pass gives the outcome and what the script made, and fails if it was cut short.
func (r *Runner) Conduct(pass func(context.Context) (driver.Result, error)) error {
	journal := r.config.Journal
	taken, err := journal.BeginTurn(nil)
	if err != nil || taken == nil {
		return err
	}
	journal.Publish()
	ctx, cancel := r.interruptible(context.Background())
	defer cancel(nil)
	began := time.Now()
	made, err := pass(ctx)
	if cause := context.Cause(ctx); err != nil && cause != nil {
		err = cause
	}
	result := transcript.NewResult(r.child)
	result.Outcome, result.DurationMs = r.setup.conclude(made.Outcome, err), time.Since(began).Milliseconds()
	result.Output, result.Returned, result.Agents, result.Failures = made.Output, made.Returned, made.Agents, made.Failures
	_, err = journal.EndTurn(taken, result, true)
	return err
}

// Note adds an event to a run's transcript.
func (r *Runner) Note(event driver.Event) {
	r.config.Journal.Add(transcript.Scrub(event, r.setup.secrets))
}

// Ask puts a question to the person, and waits for a yes or a no until its deadline.
func (r *Runner) Ask(ctx context.Context, words string) (yes, decided bool) {
	journal := r.config.Journal
	question := ledger.Question{
		ID: task.NewID(), Child: r.child.ID, Deadline: time.Now().Add(r.setup.approvalTimeout()).UTC(),
		Approval: driver.Approval{Tool: "a yes or a no", Action: r.setup.secrets.Replace(words)},
	}
	if journal.Pose(question, transcript.Scrub(driver.Event{Type: driver.EventQuestion, ID: question.ID, Approval: &question.Approval}, r.setup.secrets)) != nil {
		return false, false
	}
	ctx, cancel := context.WithDeadline(ctx, question.Deadline)
	defer cancel()
	if question.Allowed, decided = journal.Verdict(ctx, question.ID); decided {
		r.Note(driver.Event{Type: driver.EventApproval, ID: question.ID, Approval: &question.Approval})
	}
	return question.Allowed, decided
}

// RunCommand runs a command line as a check of a child that follows p would run. An error means that it has no status.
func (r *Runner) RunCommand(ctx context.Context, p *plan.Plan, script string) (driver.Verification, error) {
	shell, err := r.shell(ctx, p, "")
	if err != nil {
		return driver.Verification{}, err
	}
	defer shell.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit := p.Request.Timeout; limit > 0 {
		defer newDeadline(limit, "it ran past the timeout of %v", cancel, nil).stop()
	}
	ended := r.setup.runScript(ctx, shell, script)
	return driver.Verification{Command: r.setup.secrets.Replace(script), Passed: ended.passed(), Attempts: 1, ExitCode: ended.status, Output: ended.output}, ended.cut
}
