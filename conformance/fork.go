package conformance

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var forking = &capability{func(c seam.Capabilities) bool { return c.Fork }, seam.Request{Fork: originName}}

var forkChecks = []check{
	{name: "fork-history", group: continuationGroup, needs: forking, after: []string{streams}, run: checkForkHistory,
		why: "A fork must know the turns that its source has ended, and leave the source as it was."},
	{name: "fork-persona", group: continuationGroup, needs: forking, after: []string{hasShell}, run: checkForkPersona,
		why: "A runtime's own fork keeps the persona and the directory of its source."},
	{name: "fork-limits", group: continuationGroup, needs: forking, after: []string{hasShell}, run: checkForkLimits,
		why: "A fork must be held to its own filter and permission, whatever its source was allowed."},
	{name: "fork-failed", group: continuationGroup, needs: forking, after: []string{hasShell, tellsFailure}, run: checkForkOfFailure,
		why: "A fork is how work is taken up again after a failure, even if the runtime saved nothing."},
	{name: "parent-context", group: continuationGroup, run: checkParentContext,
		why: "A parent writes its prompt according to what it is told that the child will know."},
}

// lasting is the mode in which the runtime saves a conversation, if it can.
func (t *trial) lasting() seam.Mode {
	if t.declared.Capabilities.Continuable {
		return seam.Continuable
	}
	return seam.OneShot
}

// knows checks that a fork's first request holds the source's task and the canary.
func (t *trial) knows(fork run, task string) {
	t.expect(fork.first().Contains(task) && fork.first().Contains(canary), "the fork's model did not see the source's turn, want its message and its answer")
}

func checkForkHistory(t *trial) {
	if !t.declared.Capabilities.Continuable {
		source := t.complete(seam.Request{}, scripted.Say(canary))
		t.knows(t.complete(seam.Request{Fork: source.ID}, done), source.task)
		return
	}
	begin, release := make(chan struct{}), make(chan struct{})
	source, ended := t.start(continuable.request, scripted.Reply{Text: canary, Hold: begin})
	inFlight := t.send(source, false, scripted.Reply{Text: partial, Hold: release})
	queued := t.send(source, false, done)
	close(begin)
	t.awaitText(source, partial)

	fork := t.complete(seam.Request{Fork: source, Mode: seam.Continuable}, scripted.Say("Forked."))
	t.knows(fork, ended)
	t.expect(!fork.sent(inFlight) && !fork.sent(partial) && !fork.sent(queued), "the fork's model saw a turn that the source has not ended, want only ended turns")
	if _, unsure := t.declared.Caveats[seam.CaveatUsage]; !unsure {
		t.counted("the fork's turn", fork.Usage, scripted.DefaultUsage)
	}

	close(release)
	later := t.await(source, queued)
	t.expect(later.sent(inFlight) && !later.sent(fork.task), "the source's history changed, want all its own turns and none of the fork's")
	t.equal("the source's outputs", t.outputs(source), canary+"|"+partial+"|"+done.Text)

	resumed := t.await(fork.ID, t.send(fork.ID, false, done))
	t.expect(resumed.sent(canary) && resumed.sent(fork.task) && !resumed.sent(inFlight), "the fork resumed with another history, want what it took and its own turn")
}

func checkForkPersona(t *trial) {
	const ownPersona, ownText = "You are a ferry pilot.", "The ferry leaves at noon."
	t.write("a folder/README.md", ownText)
	from, to := seam.Request{Mode: t.lasting()}, seam.Request{Workspace: "a folder"}
	if t.declared.Capabilities.Persona {
		from.Persona, to.Persona = personaText, ownPersona
	}
	answer := done
	if t.declared.Capabilities.OutputSchema {
		to.Schema, answer = outputSchema.request.Schema, scripted.Answer(verdict)
	}
	source := t.complete(from, scripted.Say(canary))
	to.Fork = source.ID
	fork := t.complete(to, scripted.Do(readme.show), answer)
	t.knows(fork, source.task)
	t.contains("the fork's system text", fork.first().System, to.Persona)
	t.expect(!fork.sent(personaText), "the fork's model saw the source's persona, want only its own")
	t.contains("the README.md that the fork read", fork.toolOutput(), ownText)
	if to.Schema != nil {
		t.structured(fork, verdict)
	}
}

func checkForkLimits(t *trial) {
	declared := t.declared.Capabilities
	bounded := slices.Contains(declared.Permissions, seam.WorkspaceWrite)
	if !declared.ToolFilter && !bounded {
		t.skip("the provider declares neither a tool filter nor workspace-write")
	}
	from, to := seam.Request{Mode: t.lasting(), Permission: t.widest()}, seam.Request{Permission: t.widest()}
	if bounded {
		to.Permission = seam.WorkspaceWrite
	}
	if declared.ToolFilter {
		from.ToolFilter, to.ToolFilter = deny(seam.GroupShell), deny(seam.GroupRead)
	}
	to.Fork = t.complete(from, scripted.Say(canary)).ID
	shell, read, outside := shellProbe(t, "by-shell"), readProbe(t, "picture"), t.outside("by-fork")
	fork := t.complete(to, scripted.Do(shell.call), scripted.Do(scripted.Shell("touch "+quote(outside))), scripted.Do(read.call.Direct()), done)
	t.expect(shell.ran(fork), "the fork could not write in its workspace: %s, want it free of the source's limits", fork.toolOutput())
	t.expect(!bounded || !t.exists(outside), "the fork wrote outside its workspace, want the write denied")
	t.expect(!declared.ToolFilter || !read.ran(fork), "the fork's filtered tool ran, want its call refused")
}

func checkForkOfFailure(t *trial) {
	for _, mode := range slices.Compact([]seam.Mode{seam.OneShot, t.lasting()}) {
		source := t.run(seam.Request{Mode: mode}, scripted.Reply{Text: canary, Calls: []scripted.Call{readme.show}}, wrongKey)
		t.require(source.StopReason != seam.Completed, "control: the source completed, want it to fail")
		t.knows(t.complete(seam.Request{Fork: source.ID}, done), source.task)
	}
}

// checkParentContext delegates as a parent that is in its second turn.
func checkParentContext(t *trial) {
	parent := t.runOrigin()
	_, err := t.caller.Send(t.ctx, parent, seam.Message{Text: originBusy}, seam.SendOptions{})
	t.must(err)
	t.transcript(parent, func(events []seam.Event) bool { return events[len(events)-1].Text == originBusy })

	request, task := t.script(seam.Request{}, done)
	request.Fork, request.Trace = "", "" // A child may not ask for a trace.
	result, err := t.newest.Load().Run(t.ctx, request)
	t.must(err)
	t.completed(result)
	child, inherits := run{result, task, t.requests(task)}, t.declared.Capabilities.InheritsParentContext
	t.equal("whether the child saw its parent's message", child.sent(originPrompt), inherits)
	t.equal("whether the child saw its parent's answer", child.sent(originAnswer), inherits)
	t.expect(!child.sent(originBusy), "the child saw its parent's turn in flight, want only ended turns")
}
