package conformance

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var continuable = &capability{func(c seam.Capabilities) bool { return c.Continuable }, seam.Request{Mode: seam.Continuable}}

var continuationChecks = []check{
	{name: "resume-history", group: continuationGroup, needs: continuable, run: checkResumeHistory,
		why: "A follow-up must reach the same conversation, long after every process has gone."},
	{name: "resume-filter", group: continuationGroup, needs: continuable, after: []string{hasShell}, run: checkResumeFilter,
		why: "Runtimes forget their tool limits when they resume."},
	{name: "resume-permission", group: continuationGroup, needs: continuable, after: []string{hasShell}, run: checkResumePermission,
		why: "Runtimes forget their sandbox when they resume."},
	{name: "resume-schema", group: continuationGroup, needs: continuable, run: checkResumeSchema,
		why: "Each message may bring a schema of its own, or none, and a runtime may cling to the first."},
	{name: "queue", group: continuationGroup, needs: continuable, run: checkQueue,
		why: "Each queued message gets a turn of its own, once and in order."},
	{name: "steer", group: continuationGroup, needs: continuable, run: checkSteer,
		why: "A correction is of use only if it arrives before the turn has ended."},
	{name: "steer-late", group: continuationGroup, needs: continuable, run: checkLateSteer,
		why: "A steer that the turn cannot take must become the next turn: never lost, and never said twice."},
	{name: "interrupt", group: continuationGroup, needs: continuable, after: []string{hasShell}, run: checkInterrupt,
		why: "An interrupt must end the running command, and keep the child."},
}

// resume runs a first turn, lets every process go, and runs a second one from a
// new service.
func (t *trial) resume(request seam.Request, replies ...scripted.Reply) (first, second run) {
	request.Mode = seam.Continuable
	first = t.await(t.start(request, scripted.Say(canary)))
	t.completed(first.Result)
	t.reopen()
	second = t.await(first.ID, t.send(first.ID, false, replies...))
	t.completed(second.Result)
	return first, second
}

func checkResumeHistory(t *trial) {
	var request seam.Request
	declared := t.declared.Capabilities
	if declared.Persona {
		request.Persona = personaText
	}
	if declared.Model {
		request.Model = t.otherModel()
	}
	if declared.Effort {
		request.Effort = effort.request.Effort
	}
	first, second := t.resume(request, done)
	before, after := first.first(), second.first()
	t.expect(after.Said(scripted.User, first.task) && after.Said(scripted.Assistant, canary), "the model did not see the earlier turn, want the whole history")
	t.contains("the system text", after.System, request.Persona)
	t.equal("the model", after.Model, before.Model)
	t.equal("the effort", after.Effort, before.Effort)
	t.equal("the output", second.Output, done.Text)
}

func checkResumeFilter(t *trial) {
	if !t.declared.Capabilities.ToolFilter {
		t.skip("the provider declares no tool filter")
	}
	shell, read := shellProbe(t, "by-shell"), readProbe(t, "picture")
	_, run := t.resume(seam.Request{Permission: t.widest(), ToolFilter: deny(seam.GroupShell)},
		scripted.Do(shell.call, shell.call.Direct(), read.call), done)
	t.expect(!shell.ran(run), "the filtered shell ran after the resume, want its call refused")
	t.expect(read.ran(run), "control: the tool that was left did not run: %s, want it to run", run.toolOutput())
}

func checkResumePermission(t *trial) {
	bounded := slices.DeleteFunc(slices.Clone(t.declared.Capabilities.Permissions), seam.FullAccess.Within)
	if len(bounded) == 0 {
		t.skip("the provider declares no level that bounds a child")
	}
	for _, level := range bounded {
		inside, outside := t.world.Path(string(level)), t.outside(string(level))
		t.resume(seam.Request{Permission: level}, scripted.Do(scripted.Shell("touch "+quote(inside))), scripted.Do(scripted.Shell("touch "+quote(outside))), done)
		t.equal("whether a resumed "+string(level)+" child wrote in its workspace", t.exists(inside), level == seam.WorkspaceWrite)
		t.expect(!t.exists(outside), "a resumed %s child wrote outside its workspace, want the write denied", level)
	}
}

func checkResumeSchema(t *trial) {
	if !t.declared.Capabilities.OutputSchema {
		t.skip("the provider declares no output schema")
	}
	const answer = `{"wingspan":7}`
	schema := json.RawMessage(`{"type":"object","properties":{"wingspan":{"type":"integer"}},"required":["wingspan"],"additionalProperties":false}`)
	first := t.await(t.start(seam.Request{Mode: seam.Continuable, Schema: outputSchema.request.Schema}, scripted.Answer(verdict)))
	t.completed(first.Result)
	second := t.await(first.ID, t.sendWith(first.ID, seam.SendOptions{Schema: &schema}, scripted.Answer(answer)))
	t.completed(second.Result)
	t.structured(second, answer)
	t.expect(!bytes.Contains(second.first().Schema, []byte("verdict")), "the model was still held to the first schema, want the second message's")
	third := t.await(first.ID, t.send(first.ID, false, done))
	t.completed(third.Result)
	t.equal("the output of a turn with no schema", third.Output, done.Text)
	t.equal("the schema that its model was held to", string(third.first().Schema), "")
}

func checkQueue(t *trial) {
	release := make(chan struct{})
	id, first := t.start(continuable.request, scripted.Reply{Text: "One.", Hold: release})
	t.awaitRequest(first)
	second := t.send(id, false, scripted.Say("Two."))
	third := t.send(id, false, scripted.Say("Three."))
	close(release)
	last := t.await(id, third)
	t.equal("the turns' outputs", t.outputs(id), "One.|Two.|Three.")
	t.expect(last.first().Said(scripted.User, second), "the third turn lacks the second message, want it in the history")
	t.equal("the number of model requests for the second message", len(t.requests(second)), 1)
}

func checkSteer(t *trial) {
	if !t.declared.Capabilities.Steer {
		t.steerIsRefused()
		t.skip("not declared, and refused before it reached the model")
	}
	// The model keeps its turn going, step by step, until it hears the steer.
	const most = 100
	steps := slices.Repeat([]scripted.Reply{scripted.Do(scripted.Shell("sleep 0.2"))}, most)
	id, task := t.start(seam.Request{Mode: seam.Continuable, Permission: t.widest()}, append(steps, scripted.Say("Not steered."))...)
	t.awaitRequest(task)
	run := t.await(id, t.send(id, true, scripted.Say("Steered.")))
	t.completed(run.Result)
	t.equal("the turns' outputs", t.outputs(id), "Steered.")
}

func (t *trial) steerIsRefused() {
	release := make(chan struct{})
	id, task := t.start(continuable.request, scripted.Reply{Text: "One.", Hold: release})
	t.awaitRequest(task)
	_, err := t.caller.Send(t.ctx, id, seam.Message{Text: canary}, seam.SendOptions{Steer: true})
	close(release)
	t.expect(seam.CodeOf(err) == seam.CodeUnsupportedCapability, "the steer ended with the error %v, want a refusal with %s", err, seam.CodeUnsupportedCapability)
	t.expect(!t.await(id, task).sent(canary), "the refused steer reached the model, want it dropped")
}

// checkLateSteer steers a turn that has no step left.
func checkLateSteer(t *trial) {
	if !t.declared.Capabilities.Steer {
		t.skip("the provider declares no steering")
	}
	release := make(chan struct{})
	id, first := t.start(continuable.request, scripted.Reply{Text: "One.", Hold: release})
	t.awaitRequest(first)
	steer := t.send(id, true, scripted.Say("Two."))
	close(release)
	run := t.await(id, steer)
	t.completed(run.Result)
	heard := 0
	for _, request := range run.requests {
		for _, message := range request.Messages {
			heard += strings.Count(message.Text, steer)
		}
	}
	t.equal("the number of times that the model heard the steer", heard, 1)
	t.equal("the last output", run.Output, "Two.")
}

func checkInterrupt(t *trial) {
	id, task := t.start(seam.Request{Mode: seam.Continuable, Permission: t.widest()}, scripted.Do(scripted.Shell(longCommand)), scripted.Hang(""))
	t.awaited = "the command " + longCommand + " to run"
	_, err := t.world.WaitRunning(t.ctx, longCommand)
	t.must(err)
	t.must(t.caller.Interrupt(t.ctx, id))
	// The command must go while the next turn is still open.
	release := make(chan struct{})
	next := t.send(id, false, scripted.Reply{Text: "Back.", Hold: release})
	t.expect(t.awaitRequest(next).Said(scripted.User, task), "the model no longer sees the interrupted turn, want it kept in the history")
	t.awaited = "the interrupt to end the command " + longCommand
	t.must(t.world.WaitGone(t.ctx, longCommand))
	close(release)
	t.equal("the next turn's output", t.await(id, next).Output, "Back.")
	t.ended(t.results(id)[0], seam.Aborted, "")
}
