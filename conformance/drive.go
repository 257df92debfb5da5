package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// script completes a request, to which the model will give these replies.
func (t *trial) script(request seam.Request, replies ...scripted.Reply) (_ seam.Request, task string) {
	task = t.tasks.add(replies)
	request.Provider = cmp.Or(request.Provider, t.backend.Name)
	request.Prompt = cmp.Or(request.Prompt, "Do your work.") + " " + task
	// An agent with no levels may ask before any command, and a denial would leave nothing to check.
	if len(t.declared.Capabilities.Permissions) == 0 && request.Approve == nil {
		request.Approve = func(context.Context, seam.Approval) bool { return true }
	}
	t.awaited = "the child to start and end its turn"
	return t.sourced(request), task
}

// run runs a child until it has settled.
func (t *trial) run(request seam.Request, replies ...scripted.Reply) run {
	request, task := t.script(request, replies...)
	result, err := t.caller.Run(t.ctx, request)
	t.must(cmp.Or(context.Cause(t.ctx), err))
	t.bringIn(result)
	return run{result, task, t.requests(task)}
}

// complete is like run, and ends the check unless the child completed.
func (t *trial) complete(request seam.Request, replies ...scripted.Reply) run {
	run := t.run(request, replies...)
	t.completed(run.Result)
	t.require(len(run.requests) > 0, "the child completed without asking the scripted model, want at least one request")
	return run
}

// completeOrRefused is like complete, for a request that no capability covers. A
// provider that cannot honour it may refuse it, before any model request. The
// check then ends as skipped.
func (t *trial) completeOrRefused(request seam.Request, replies ...scripted.Reply) run {
	request, task := t.script(request, replies...)
	result, err := t.caller.Run(t.ctx, request)
	if seam.CodeOf(err) == seam.CodeUnsupportedCapability && len(t.requests(task)) == 0 {
		t.skip("refused before any model request: " + err.Error())
	}
	t.must(cmp.Or(context.Cause(t.ctx), err))
	t.bringIn(result)
	t.completed(result)
	t.require(len(t.requests(task)) > 0, "the child completed without asking the scripted model, want at least one request")
	return run{result, task, t.requests(task)}
}

func (t *trial) refused(request seam.Request, want seam.Code) {
	request, _ = t.script(request, done)
	_, err := t.caller.Run(t.ctx, request)
	t.expect(seam.CodeOf(err) == want, "the request ended with the error %v, want a refusal with %s", err, want)
	t.equal("the number of model requests", len(t.world.Model.Requests()), 0)
}

func (t *trial) start(request seam.Request, replies ...scripted.Reply) (id, task string) {
	request, task = t.script(request, replies...)
	t.awaited = "the backend to start and take the prompt"
	receipt, err := t.caller.Start(t.ctx, request)
	// To the seam, a backend has not started until it has passed something on.
	if refusal, ok := errors.AsType[*seam.Error](err); ok && refusal.Code == seam.CodeStartFailed && t.ctx.Err() == nil {
		t.require(len(t.requests(task)) == 0, "the backend broke down after it had asked the model (%s), want a turn that ends with a result", refusal.Message)
	}
	t.must(err)
	return receipt.ID, task
}

func (t *trial) send(id string, steer bool, replies ...scripted.Reply) (task string) {
	return t.sendWith(id, seam.SendOptions{Steer: steer}, replies...)
}

func (t *trial) sendWith(id string, options seam.SendOptions, replies ...scripted.Reply) (task string) {
	task, t.awaited = t.tasks.add(replies), "the child to take another message"
	_, err := t.caller.Send(t.ctx, id, seam.Message{Text: "Go on. " + task}, options)
	t.must(err)
	return task
}

func (t *trial) wait(id string) seam.Result {
	t.awaited = "the child's turn to end"
	waited, err := t.caller.Wait(t.ctx, []string{id}, seam.WaitOptions{})
	t.must(cmp.Or(t.ctx.Err(), err))
	t.require(len(waited.Results) == 1, "the wait ended with no result")
	t.bringIn(waited.Results[0])
	return waited.Results[0]
}

// bringIn applies the change of a far child, which has a worktree unasked, so that a check finds it in the workspace.
func (t *trial) bringIn(result seam.Result) {
	if result.Worktree != nil && len(result.Worktree.Files) > 0 {
		_, err := t.caller.Apply(t.ctx, result.ID)
		t.must(err)
	}
}

// await waits for the child to settle after the given task.
func (t *trial) await(id, task string) run {
	result := t.wait(id)
	return run{result, task, t.requests(task)}
}

func (t *trial) belongsTo(task string) func(*scripted.Request) bool {
	return func(r *scripted.Request) bool {
		current, _ := t.tasks.current(r)
		return current == task
	}
}

func (t *trial) requests(task string) []*scripted.Request {
	belongs := t.belongsTo(task)
	return slices.DeleteFunc(t.world.Model.Requests(), func(r *scripted.Request) bool { return !belongs(r) })
}

func (t *trial) awaitRequest(task string) *scripted.Request {
	t.awaited = "a model request with the message " + task
	r, err := t.world.Model.Wait(t.ctx, t.belongsTo(task))
	t.must(err)
	return r
}

// transcript reads a child's events until enough says so, or the child has settled.
func (t *trial) transcript(id string, enough func([]seam.Event) bool) []seam.Event {
	t.awaited = "the rest of the child's transcript"
	events, err := t.follow(t.ctx, id, enough)
	t.must(err)
	return events
}

func (t *trial) follow(ctx context.Context, id string, enough func([]seam.Event) bool) (events []seam.Event, _ error) {
	for event, err := range t.caller.Events(ctx, id, 0, true) {
		if err != nil {
			return events, err
		}
		if events = append(events, event); enough(events) {
			return events, nil
		}
	}
	return events, ctx.Err()
}

func (t *trial) events(id string) []seam.Event {
	return t.transcript(id, func([]seam.Event) bool { return false })
}

// awaitText waits until the child has streamed text.
func (t *trial) awaitText(id, text string) {
	arrived := func(events []seam.Event) bool { return strings.Contains(joinText(events, seam.EventText), text) }
	getsText := func(r *scripted.Request) bool { return t.tasks.answer(r).Text == text }
	var events []seam.Event
	t.onceAsked(getsText, fmt.Sprintf("the text %q to be passed on while the model is still answering", text), func(ctx context.Context) (err error) {
		events, err = t.follow(ctx, id, arrived)
		return err
	})
	t.require(arrived(events), "the child settled without streaming its text, want %q", text)
}

// awaitResult waits for the end of a turn that has nothing left to do once the model has been asked.
func (t *trial) awaitResult(id, what string) {
	t.onceAsked(nil, what, func(ctx context.Context) error {
		_, err := t.follow(ctx, id, func(events []seam.Event) bool { return events[len(events)-1].Result != nil })
		return err
	})
}

func (t *trial) results(id string) (results []seam.Result) {
	for _, event := range t.events(id) {
		if event.Result != nil {
			results = append(results, *event.Result)
		}
	}
	t.require(len(results) > 0, "the transcript holds no result")
	return results
}

// outputs joins the output of each turn.
func (t *trial) outputs(id string) string {
	var outputs []string
	for _, result := range t.results(id) {
		outputs = append(outputs, result.Output)
	}
	return strings.Join(outputs, "|")
}

func joinText(events []seam.Event, kind seam.EventType) string {
	var text strings.Builder
	for _, event := range events {
		if event.Type == kind {
			text.WriteString(event.Text)
		}
	}
	return text.String()
}
