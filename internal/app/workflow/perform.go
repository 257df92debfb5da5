package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// This file does the work of steps, each on a goroutine of its own and with its own copy of
// the step. The values that it makes are those of workflow.d.ts.

type childValue struct {
	ID      string `json:"id,omitempty"`
	Backend string `json:"backend"`
	OK      bool   `json:"ok"`
	// Value is the structured answer, or the text.
	Value        any                `json:"value"`
	Failure      string             `json:"failure,omitempty"`
	Diagnostic   string             `json:"diagnostic,omitempty"`
	Verification *seam.Verification `json:"verification,omitempty"`
	Files        []string           `json:"files"`
}

type reviewValue struct {
	ID         string           `json:"id,omitempty"`
	Backend    string           `json:"backend"`
	OK         bool             `json:"ok"`
	Summary    string           `json:"summary"`
	Findings   []review.Finding `json:"findings"`
	Diagnostic string           `json:"diagnostic,omitempty"`
}

// perform calls begun once a child has the work.
func (p *pass) perform(s step, begun func(seam.Receipt)) outcome {
	switch s.kind() {
	case script.Review:
		return p.review(s, begun)
	case script.Diff:
		changes, err := p.run.Diff(p.ctx, s.Target)
		return valued(map[string]any{"files": pathsOf(changes.Files), "patch": changes.Patch}, err)
	case script.Apply:
		applied, err := p.run.Apply(p.ctx, s.Target)
		return valued(map[string]any{"files": pathsOf(applied.Files)}, err)
	case script.Exec:
		return p.exec(s)
	case script.Ask:
		if yes, decided := p.Ask(p.queue.asking, s.call.Text); decided {
			return valued(yes, nil)
		}
		return outcome{halt: new(seam.Failed(seam.FailureTimeout, "Nobody answered the question %.200q in time.", s.call.Text))}
	}
	o := p.delegate(s, begun)
	child := childValue{Backend: s.provider(), Failure: "start", Diagnostic: o.problem, Files: []string{}}
	if r := o.result; r != nil {
		child = childValue{ID: r.ID, Backend: r.Provider, OK: o.problem == "", Value: r.Output, Diagnostic: r.Diagnostic, Verification: r.Verification, Files: []string{}}
		if !child.OK {
			child.Failure = cmp.Or(string(r.Failure), string(r.StopReason))
		}
		if r.Structured != nil {
			child.Value = r.Structured
		}
		if r.Worktree != nil {
			child.Files = pathsOf(r.Worktree.Files)
		}
	}
	return o.with(child)
}

func valued(value any, err error) outcome { return outcome{err: err}.with(value) }

func (o outcome) with(value any) outcome {
	if o.err == nil {
		o.value = asJSON(value)
	}
	return o
}

func pathsOf(files []seam.FileChange) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

func (p *pass) exec(s step) outcome {
	ran, err := p.Exec(p.ctx, s.Target, s.call.Text)
	o := outcome{err: cmp.Or(p.ctx.Err(), err)}
	if err != nil && ran.Command != "" && p.ctx.Err() == nil {
		o = outcome{problem: fmt.Sprintf("The command was cut short: %v.", err), cut: true}
	}
	return o.with(map[string]any{"ok": ran.Passed, "exitCode": ran.ExitCode, "output": ran.Output})
}

func (p *pass) review(s step, begun func(seam.Receipt)) outcome {
	change, err := review.OfChild(p.ctx, p.run, s.Target, p.engine.Env)
	if err == nil {
		err = change.Distrust(&s.request)
	}
	var o outcome
	var reviewers []review.Reviewer
	if o.err = err; err == nil && len(change.Files) > 0 {
		s.request = review.Suit(p.ctx, p.engine.Service, change.Request(s.request.Provider, s.request))
		s.request.Label = s.Label
		o = p.delegate(s, begun)
		o.acted = false // It starts afresh after a rate limit, as a fork would have to be in the same worktree.
	}
	value := reviewValue{Backend: s.provider()}
	if o.result != nil {
		reviewers = append(reviewers, change.Judge(p.ctx, *o.result))
		value.ID, value.Backend, value.Summary, o.problem = o.result.ID, o.result.Provider, reviewers[0].Summary, reviewers[0].Problem
	}
	report := change.Report(reviewers...)
	if report.Status == review.Incomplete && o.problem == "" {
		o.problem = fmt.Sprint(report.Unseen[0])
	}
	value.OK, value.Findings, value.Diagnostic = o.problem == "", report.Findings, o.problem
	return o.with(value)
}

// delegate has a child do the step, unless one has it already, and waits for the result. A
// runtime that does not start is a failed agent, and any other refusal is the script's to see.
func (p *pass) delegate(s step, begun func(seam.Receipt)) outcome {
	receipt, err := s.receipt, error(nil)
	switch {
	case receipt.ID == "":
		receipt, err = whenThereIsASlot(p.ctx, func() (seam.Receipt, error) { return p.hand(s) })
	case s.mended != nil && s.request.Schema != nil: // What it told the person was not held to this schema.
		receipt, err = whenThereIsASlot(p.ctx, func() (seam.Receipt, error) {
			return p.run.Send(p.ctx, s.receipt.ID, seam.Message{Text: answerInForm}, seam.SendOptions{Schema: &s.request.Schema})
		})
	case s.mended != nil:
		begun(receipt)
		return outcome{result: s.mended}
	}
	if seam.CodeOf(err) == seam.CodeStartFailed {
		return outcome{problem: fault.Message(err)}
	} else if err != nil {
		return outcome{err: err}
	}
	begun(receipt)
	result, err := p.run.Answer(p.ctx, receipt)
	if err == nil && s.request.Schema != nil { // Such an answer comes before the runtime has gone, and freed its worktree.
		_, err = p.run.Wait(p.ctx, []string{receipt.ID}, seam.WaitOptions{})
	}
	if err != nil {
		return outcome{err: fmt.Errorf("waiting for agent %s: %s", receipt.ID, fault.Message(err))}
	}
	o := outcome{result: &result, acted: result.Failure == seam.FailureRateLimit && p.hasActed(receipt.ID)}
	if result.StopReason != seam.Completed {
		o.problem = cmp.Or(string(result.Failure), string(result.StopReason)) + ": " + result.Diagnostic
	}
	return o
}

const (
	carryOn      = "[dsh-gateway] A rate limit cut your last step short, and has now lifted. Go on with the task from where you stopped."
	answerInForm = "[dsh-gateway] The workflow that gave you your task goes on. Give your answer to that task now, in the form that is asked for."
)

// hand starts a child or sends to one. After a rate limit, that carries on the work that was done before it.
func (p *pass) hand(s step) (seam.Receipt, error) {
	request, text := s.request, s.call.Text
	request.Key = s.startKey()
	if s.After != "" {
		request.Fork, request.Workspace, request.Images, request.Prompt, text = s.After, "", nil, carryOn, carryOn
	}
	if s.recipient() == "" {
		return p.run.Start(p.ctx, request)
	}
	options := seam.SendOptions{Key: request.Key}
	if request.Schema != nil {
		options.Schema = &request.Schema
	}
	return p.run.Send(p.ctx, s.recipient(), seam.Message{Text: text}, options)
}

// whenThereIsASlot tries again for as long as the seam has none. Other processes free them too, so it polls.
func whenThereIsASlot(ctx context.Context, try func() (seam.Receipt, error)) (seam.Receipt, error) {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(0))
	return backoff.RetryWithData(func() (seam.Receipt, error) {
		receipt, err := try()
		if seam.CodeOf(err) != seam.CodeActivationLimit {
			err = backoff.Permanent(err)
		}
		return receipt, err
	}, backoff.WithContext(pauses, ctx))
}

// hasActed reports whether a child has used a tool. In doubt it says yes.
func (p *pass) hasActed(id string) bool {
	for event, err := range p.run.Events(p.ctx, id, 0, false) {
		if err != nil || event.Type == seam.EventToolCall {
			return true
		}
	}
	return false
}
