package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A step is a call of this pass that the journal keeps.
type step struct {
	entry
	call script.Call
	// request is that of an agent or a reviewer.
	request seam.Request
	counted bool
}

// ask answers a call from the journal, or queues it.
func (p *pass) ask(call script.Call) {
	p.calls++
	s := &step{call: call}
	s.Step = seam.Step{Number: p.calls, Kind: string(call.Kind), Label: labelOf(call), Phase: call.Phase}
	refused := p.prepare(s)
	s.Key = keyOf(s.call.Work)
	if earlier := p.journal.claim(s.Key); earlier != nil {
		p.reuse(s, earlier)
		return
	}
	if cut := p.journal.halfDone(s.Key); cut != nil && !p.job.RerunCut {
		p.end(ending{Outcome: seam.Failed(seam.FailureCrash, "%s", p.describeHalfDone())})
		return
	} else if cut != nil {
		s.Replaces, cut.replaced = cut.ID, true
	}
	p.journal.add(&s.entry)
	p.enter(s, queued)
	if refused != nil {
		p.finish(s, outcome{err: refused})
		return
	}
	p.queue.add(s)
}

func labelOf(call script.Call) string {
	label := cmp.Or(call.Label, call.Text)
	if call.Label == "" && call.Kind != script.Agent {
		label = string(call.Kind) + " " + cmp.Or(call.Text, call.Child)
	}
	return ansi.Truncate(strings.Join(strings.Fields(strings.ToValidUTF8(label[:min(len(label), 640)], "")), " "), 80, "…")
}

// reuse gives a call the result of an earlier step, or the work that is left of it.
func (p *pass) reuse(s *step, earlier *entry) {
	now := s.Step
	s.entry = *earlier
	s.Number, s.Label, s.Phase = now.Number, now.Label, now.Phase
	s.counted = s.isOver() || s.receipt.ID != ""
	if s.counted && s.kind().IsAgent() {
		p.report.Reused++
	}
	if !s.isOver() {
		p.enter(s, queued)
		p.queue.add(s)
		return
	}
	again := s.Step
	again.State, again.Journal = reused, asJSON(note{Pass: p.journal.pass})
	p.Record(seam.Event{Type: seam.EventStep, Step: &again})
	p.conclude(s, nil)
}

func (p *pass) describeHalfDone() string {
	var names []string
	for _, e := range p.journal.entries {
		if e.isHalfDone() {
			names = append(names, strings.TrimSpace(fmt.Sprintf("%q %s", e.Label, e.Child)))
		}
	}
	return fmt.Sprintf("These steps were cut short while they could write to %s, and are not run again unasked: %s. "+
		"To run them again, resume with --rerun-cut, or with rerun_cut in the tool.", p.Defaults.Workspace, strings.Join(names[:min(len(names), 20)], ", "))
}

// enter records a step's new state.
func (p *pass) enter(s *step, state string) {
	s.State = state
	p.Record(seam.Event{Type: seam.EventStep, Step: new(s.record(p.journal.pass))})
}

// An outcome is what has come of one try at a step.
type outcome struct {
	value json.RawMessage
	// problem is set if the step has failed, although the script gets a value.
	problem string
	cut     bool
	// result is an agent's, and acted is set if that had used a tool when it met a rate limit.
	result *seam.Result
	acted  bool
	// halt ends the pass, and leaves the step for the next.
	halt *seam.Outcome
	// err is a refusal, which the script sees, or a failure of the gateway.
	err error
}

// finish records how a step has ended, and readies its reply.
func (p *pass) finish(s *step, o outcome) {
	if o.result != nil {
		s.learn(*o.result)
		s.Tokens += tokensOf(o.result.Usage)
	}
	switch {
	case o.halt != nil:
		p.end(ending{Outcome: *o.halt})
		return
	case o.err != nil && seam.CodeOf(o.err) == "":
		p.end(ending{err: o.err})
		return
	case o.result != nil && o.result.Failure == seam.FailureRateLimit:
		p.pause(s, o)
		return
	case o.result != nil:
		p.queue.unpause(s.provider())
	case s.kind().IsAgent() || o.err != nil:
		s.Void = s.After == "" // It was refused, or found nothing to do.
	}
	state := completed
	s.Value, s.Cut, s.Diagnostic = o.value, s.Cut || o.cut, o.problem
	var refusal *script.Refusal
	if o.err != nil {
		refusal, s.Diagnostic = refusalOf(o.err), fault.Message(o.err)
	}
	if s.Diagnostic != "" {
		state = failed
	}
	p.journal.end(&s.entry)
	p.enter(s, state)
	p.conclude(s, refusal)
}

func (p *pass) conclude(s *step, refusal *script.Refusal) {
	if s.State == failed {
		p.report.list(s.Step)
	}
	p.reply(reply{script.Reply{ID: s.call.ID, Value: s.Value, Error: refusal, Tokens: s.Tokens}, &s.entry})
}

func tokensOf(usage seam.Usage) (tokens int64) {
	for _, count := range []*int64{usage.InputTokens, usage.OutputTokens} {
		if count != nil {
			tokens += *count
		}
	}
	return tokens
}
