package workflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	meta = "export const meta = {name: 'test', description: 'A test.'}; "
	// patience only ends a test that would otherwise hang.
	patience = 2 * time.Minute
)

var (
	reads  = seam.Request{}
	writes = seam.Request{Permission: seam.WorkspaceWrite}
)

// A rig runs scripts on the built-in agent. A prompt names its task in angle brackets, and
// unless the test says otherwise the model answers "did" and that name.
type rig struct {
	*scratch.World
	t       testing.TB
	ctx     context.Context
	gateway *bridge.Gateway
	engine  workflow.Engine
	me      *seam.Caller

	mu     sync.Mutex
	models map[string]scripted.Script
	asked  []string // the tasks that the model has been given since the last look
}

var taskName = regexp.MustCompile(`<([\w ]+)>`)

func newRig(t *testing.T) *rig {
	t.Parallel()
	return openRig(t)
}

func openRig(t testing.TB) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, models: map[string]scripted.Script{}}
	var err error
	r.World, err = scratch.New(scratch.Options{Script: r.reply})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, r.Close()) })
	r.gateway, err = bridge.Open(bridge.Options{Env: r.Env})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, r.gateway.Close()) })
	r.me, r.engine = r.gateway.Person(r.Workspace), workflow.Engine{Service: r.gateway.Service, Env: r.Env, Home: r.GatewayHome}
	return r
}

func (r *rig) reply(request *scripted.Request) scripted.Reply {
	name := ""
	for _, message := range request.Messages {
		if match := taskName.FindStringSubmatch(message.Text); match != nil && message.Role == scripted.User {
			name = match[1]
		}
	}
	if name != "" {
		request = request.Since("<" + name + ">")
	}
	r.mu.Lock()
	model := r.models[name]
	if len(request.Messages) == 1 {
		r.asked = append(r.asked, name)
	}
	r.mu.Unlock()
	if model == nil {
		return scripted.Say("did " + name)
	}
	return model(request)
}

// on has the model play a task otherwise, or with nil as usual again.
func (r *rig) on(name string, model scripted.Script) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.models[name] = model
}

func always(reply scripted.Reply) scripted.Script {
	return func(*scripted.Request) scripted.Reply { return reply }
}

// hold keeps the answer to a task back. reached returns once the model has the task.
func (r *rig) hold(name string) (reached, release func()) {
	arrived, gate := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	r.on(name, func(*scripted.Request) scripted.Reply {
		arrive()
		return scripted.Reply{Text: "did " + name, Hold: gate}
	})
	return func() {
		select {
		case <-arrived:
		case <-r.ctx.Done():
			r.t.Fatalf("the model never got the task %q", name)
		}
	}, sync.OnceFunc(func() { close(gate) })
}

// runs has the model run a command for a task, and answer with its output.
func (r *rig) runs(name, command string) {
	r.on(name, func(request *scripted.Request) scripted.Reply {
		if request.Step() == 0 {
			return scripted.Do(scripted.Shell(command))
		}
		return scripted.Say("saw " + strings.TrimSpace(request.LastResult()))
	})
}

// paid checks which tasks the model has been given since the last look, in any order.
func (r *rig) paid(want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	count := func(names []string) string {
		counts := map[string]int{}
		for _, name := range names {
			counts[name]++
		}
		return fmt.Sprint(counts)
	}
	expect.Equal(r.t, "the model's tasks", count(r.asked), count(want))
	r.asked = nil
}

func (r *rig) configure(yaml string) {
	expect.NoError(r.t, r.WriteFile(filepath.Join(r.GatewayHome, "config.yaml"), yaml))
}

func job(text string) workflow.Job { return workflow.Job{Script: workflow.NewSource("test.js", text)} }

func (r *rig) start(request seam.Request, job workflow.Job) workflow.Run {
	r.t.Helper()
	if request.Provider == "" {
		request.Provider = "spawn"
	}
	run, err := r.engine.Start(r.ctx, r.me, request, job)
	expect.NoError(r.t, err)
	return run
}

func (r *rig) wait(id string) seam.Result {
	r.t.Helper()
	waited, err := r.me.Wait(r.ctx, []string{id}, seam.WaitOptions{})
	expect.NoError(r.t, err)
	return waited.Results[0]
}

func (r *rig) run(request seam.Request, text string) seam.Result {
	r.t.Helper()
	return r.wait(r.start(request, job(text)).ID)
}

func unchanged(*workflow.Job)    {}
func rerunCut(job *workflow.Job) { job.RerunCut = true }
func edited(text string) func(*workflow.Job) {
	return func(j *workflow.Job) { j.Script = job(text).Script }
}

func (r *rig) goOn(id string, change func(*workflow.Job)) workflow.Run {
	r.t.Helper()
	run, err := r.engine.Resume(r.ctx, r.me, id, change)
	expect.NoError(r.t, err)
	return run
}

func (r *rig) resume(id string, change func(*workflow.Job)) seam.Result {
	r.t.Helper()
	return r.wait(r.goOn(id, change).ID)
}

// returned checks a run's result, and its agents as started, reused and failed.
func (r *rig) returned(result seam.Result, want string, counts ...int) {
	r.t.Helper()
	var got, wanted any
	expect.NoError(r.t, json.Unmarshal([]byte(want), &wanted))
	if err := json.Unmarshal(result.Returned, &got); err != nil || result.StopReason != seam.Completed {
		r.t.Fatalf("the run ended with %+v, and these failures: %+v", result.Outcome, result.Failures)
	}
	expect.Equal(r.t, "what the script returned", got, wanted)
	if counts != nil {
		expect.Equal(r.t, "its agents", *result.Agents, seam.AgentCounts{Started: counts[0], Reused: counts[1], Failed: counts[2]})
	}
}

func (r *rig) failed(result seam.Result, failure seam.Failure, says ...string) {
	r.t.Helper()
	expect.Equal(r.t, "the failure of "+result.Diagnostic, result.Failure, failure)
	expect.Contains(r.t, result.Diagnostic, says...)
}

// event waits for the first event of a run's present pass that passes the test.
func (r *rig) event(run workflow.Run, test func(seam.Event) bool) seam.Event {
	r.t.Helper()
	for event, err := range r.me.Events(r.ctx, run.ID, run.After, true) {
		if expect.NoError(r.t, err); test(event) {
			return event
		}
	}
	r.t.Fatalf("the run has ended without the event: %+v", r.wait(run.ID).Outcome)
	return seam.Event{}
}

func (r *rig) noted(run workflow.Run, words string) {
	r.t.Helper()
	r.event(run, func(e seam.Event) bool { return e.Type == seam.EventNotice && strings.Contains(e.Text, words) })
}

// reaches waits until the step with this label has a child, and is in this state.
func (r *rig) reaches(run workflow.Run, label, state string) seam.Step {
	r.t.Helper()
	return *r.event(run, func(e seam.Event) bool {
		return e.Step != nil && e.Step.Label == label && e.Step.State == state && (e.Step.Child != "" || e.Step.Kind != "agent")
	}).Step
}

func (r *rig) agents(id string) (agents []seam.Child) {
	r.t.Helper()
	children, err := r.me.List(seam.ScopeAll)
	expect.NoError(r.t, err)
	for _, child := range children {
		if child.Parent == id {
			agents = append(agents, child)
		}
	}
	return agents
}

func BenchmarkAgents(b *testing.B) {
	r := openRig(b)
	fan := job(fmt.Sprintf("return (await parallel(Array.from({length: %d}, (_, i) => () => agent(`<task ${i}>`)))).length", b.N))
	fan.Concurrency = 16
	b.ResetTimer()
	r.returned(r.wait(r.start(reads, fan).ID), fmt.Sprint(b.N), b.N, 0, 0)
}

func withArgs(args string) func(*workflow.Job) {
	return func(j *workflow.Job) { j.Args = json.RawMessage(args) }
}
