package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A pass is one way through a run's script. All of its state belongs to the goroutine of
// Conduct. Steps do their work on others, which hand their news to that one with post.
type pass struct {
	*inner.Pass
	engine Engine
	run    *seam.Caller
	job    Job

	// ctx ends with the turn, or when the pass has no more use for its steps.
	ctx     context.Context
	helpers sync.WaitGroup
	news    chan func()

	script  *script.Process
	journal *journal
	casting casting
	queue   queue
	// replies wait for the script, in order.
	replies []reply
	// agents are those whose results the script has, by their children's ids.
	agents map[string]*entry
	calls  int
	said   map[string]bool
	loaded map[nestedName]script.Reply

	report report
	// ending is nil until the script has ended, or cannot go on.
	ending *ending
}

// A reply is one for the script, with the step that it ends, if any.
type reply struct {
	script.Reply
	step *entry
}

func (r reply) order() int {
	if r.step == nil {
		return 0
	}
	return r.step.ended
}

// An ending says why a pass is over.
type ending struct {
	seam.Outcome
	returned json.RawMessage
	// abandons is set if live agents are to be stopped. Otherwise they finish, for a resume to use.
	abandons bool
	err      error
}

// Conduct is [inner.Options.Conduct].
func (e Engine) Conduct(ctx context.Context, run *seam.Caller, turn *inner.Pass) (seam.Result, error) {
	job, err := parseOrders(turn.Orders)
	if err != nil {
		return seam.Result{}, err
	}
	steps, dismiss := context.WithCancel(ctx)
	defer dismiss()
	p := &pass{Pass: turn, engine: e, run: run, job: job, ctx: steps, news: make(chan func()), agents: map[string]*entry{}, said: map[string]bool{}, loaded: map[nestedName]script.Reply{}}
	p.casting, p.queue = newCasting(job.Routes), newQueue(steps, job.Concurrency)
	p.play()
	p.drain()
	dismiss()
	p.helpers.Wait()
	// An agent that was stopped with the run may have ended the script, before ctx ended.
	err = cmp.Or(p.ending.err, p.Sync())
	if err == nil && p.ending.abandons {
		err = p.stopAgents(ctx)
	}
	return p.report.result(*p.ending), err
}

// play runs the script until the pass has an ending.
func (p *pass) play() {
	err := p.recover()
	if err == nil {
		p.script, err = script.Launch()
	}
	if err != nil {
		p.end(ending{err: err})
		return
	}
	defer p.script.Close()
	p.absorb(p.script.Start(p.ctx, p.setup()))
	for p.ending == nil {
		if len(p.replies) == 0 {
			if p.launch(); p.ending == nil {
				p.await()
			}
			continue
		}
		next := p.replies[0]
		if p.replies = p.replies[1:]; next.step != nil {
			p.hear(next.step)
		}
		p.absorb(p.script.Reply(p.ctx, next.Reply))
	}
}

func (p *pass) setup() script.Setup {
	d := p.Defaults
	return script.Setup{
		Source: p.job.Script, Args: p.job.Args, Seed: p.ID, MaxAgents: cmp.Or(p.job.MaxAgents, script.MaxAgents),
		Defaults: script.Defaults{Backend: d.Provider, Permission: string(p.permissionOf(d)), Verify: d.Verify, Budget: d.BudgetTokens, Backends: p.backends()},
	}
}

func (p *pass) hear(step *entry) {
	p.journal.heard(step)
	if step.kind() == script.Agent {
		p.agents[step.Child] = step
	}
}

// await handles one piece of news.
func (p *pass) await() {
	select {
	case handle := <-p.news:
		handle()
	case <-p.ctx.Done():
		p.end(ending{err: p.ctx.Err()})
	}
}

// post is for the other goroutines.
func (p *pass) post(handle func()) {
	select {
	case p.news <- handle:
	case <-p.ctx.Done():
	}
}

func (p *pass) after(delay time.Duration, handle func()) {
	p.helpers.Go(func() {
		select {
		case <-time.After(delay):
			p.post(handle)
		case <-p.ctx.Done():
		}
	})
}

// end keeps the first ending, but for an error.
func (p *pass) end(e ending) {
	if p.ending == nil {
		p.ending = &e
	}
	p.ending.err = cmp.Or(p.ending.err, e.err)
}

// absorb takes what the script has done.
func (p *pass) absorb(progress script.Progress, err error) {
	for _, call := range progress.Calls {
		if call.Kind.IsNote() || !progress.IsOver() {
			p.take(call)
		} else if progress.Fault == nil {
			p.report.dropped(call)
		}
	}
	switch fault := progress.Fault; {
	case err != nil && p.ctx.Err() != nil:
		p.end(ending{err: err})
	case err != nil:
		p.end(ending{Outcome: seam.Failed(seam.FailureCrash, "%v", err)})
	case fault != nil:
		p.end(ending{Outcome: seam.Failed(seam.FailureScript, "%v", fault), abandons: fault.Runaway})
	case progress.IsOver():
		for _, s := range p.queue.waiting {
			p.report.dropped(s.call)
		}
		p.noteUnusedRoutes()
		p.end(ending{Outcome: seam.Outcome{StopReason: seam.Completed}, returned: json.RawMessage(progress.Returned), abandons: true})
	}
}

func (p *pass) take(call script.Call) {
	switch call.Kind {
	case script.Phase:
		p.Record(seam.Event{Type: seam.EventProgress, Text: "Phase: " + call.Text})
	case script.Log:
		p.Record(seam.Event{Type: seam.EventNotice, Text: call.Text})
	case script.Caught:
		p.say("%s threw, and gave null: %s", call.Label, call.Text)
		p.report.caught(call)
	case script.Sleep:
		p.after(time.Duration(call.DelayMs)*time.Millisecond, func() { p.reply(reply{Reply: script.Reply{ID: call.ID}}) })
	case script.Load:
		loaded := p.load(call)
		p.reply(reply{Reply: script.Reply{ID: call.ID, Value: loaded.Value, Error: loaded.Error}})
	default:
		p.ask(call)
	}
}

// maxNested bounds the different scripts that one pass asks for.
const maxNested = 50

type nestedName struct {
	name   string
	isPath bool
}

// load looks for each nested script once, as that is work which the script's own limits do not cover.
func (p *pass) load(call script.Call) script.Reply {
	name := nestedName{call.Text, call.IsPath}
	if _, known := p.loaded[name]; known {
		return p.loaded[name]
	}
	if len(p.loaded) == maxNested {
		return script.Reply{Error: refusalOf(invalid("one run can nest at most %d different workflows", maxNested))}
	}
	if source, err := p.engine.nested(p.ctx, p.Defaults.Workspace, name.name, name.isPath); err != nil {
		p.loaded[name] = script.Reply{Error: refusalOf(err)}
	} else {
		p.loaded[name] = script.Reply{Value: asJSON(source)}
	}
	return p.loaded[name]
}

func (p *pass) reply(r reply) {
	after, _ := slices.BinarySearchFunc(p.replies, r.order()+1, func(other reply, order int) int { return other.order() - order })
	p.replies = slices.Insert(p.replies, after, r)
}

// drain lets the steps that are under way end, after a failure. They have been paid for.
func (p *pass) drain() {
	p.queue.hush()
	if p.ending.abandons || p.ending.err != nil || p.queue.running == 0 {
		return
	}
	p.say("%s\nThe steps under way are left to finish, for a resume to use.", p.ending.Diagnostic)
	for p.queue.running > 0 && p.ending.err == nil {
		p.await()
	}
}

// stopAgents stops those that the script has left at work.
func (p *pass) stopAgents(ctx context.Context) error {
	if p.queue.running == 0 && !slices.ContainsFunc(p.journal.entries, func(e *entry) bool { return e.live }) {
		return nil
	}
	children, err := p.run.List(seam.ScopeChildren)
	var stopping sync.WaitGroup
	for _, child := range children {
		if child.State != seam.Settled {
			p.say("The script has ended, so its agent %s (%s) is stopped.", child.ID, child.Label)
			stopping.Go(func() { _ = p.run.Stop(ctx, child.ID) }) // The order stands, and the run settles after it.
		}
	}
	stopping.Wait()
	return err
}

// say puts the gateway's own words in the transcript, once in a pass.
func (p *pass) say(format string, args ...any) {
	if words := fmt.Sprintf(format, args...); !p.said[words] {
		p.said[words] = true
		p.Record(seam.Event{Type: seam.EventNotice, From: "gateway", Text: words})
	}
}

// asJSON is for values of ours, whose raw parts are JSON already.
func asJSON(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
