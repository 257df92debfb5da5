package workflow_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAScriptFollowsUpChecksAndApplies(t *testing.T) {
	r := newRig(t)
	r.runs("write", "echo one > state")
	r.runs("two", "echo two > state")
	r.runs("three", "echo three > state")
	script := func(followUp string) string {
		return `const child = await gateway.agent('<write>', {worktree: true})
			await gateway.send(child, '<` + followUp + `>')
			const seen = await gateway.exec('cat state; exit 3', {in: child}), {patch} = await gateway.diff(child)
			return [seen, patch.trim().split('\n').at(-1), (await gateway.apply(child)).files, (await gateway.exec('cat state')).output]`
	}
	want := func(word string) string {
		return fmt.Sprintf(`[{"ok": false, "exitCode": 3, "output": %q}, "+%[1]s", ["state"], %[1]q]`, word)
	}
	first := r.run(writes, script("two"))
	r.returned(first, want("two"), 2, 0, 0)
	r.returned(r.resume(first.ID, unchanged), want("two"), 0, 2, 0)
	r.returned(r.resume(first.ID, edited(script("three"))), want("three"), 1, 1, 0)
	r.paid("write", "two", "three")
	expect.Equal(t, "its children", len(r.agents(first.ID)), 1)
}

func TestAFailedCheckThatTheScriptWentOnFromIsNotRepeated(t *testing.T) {
	r := newRig(t)
	r.runs("hint", "touch done")
	first := r.run(seam.Request{Permission: seam.WorkspaceWrite, VerifyAttempts: 1},
		"const child = await gateway.agent('<try>', {verify: 'test -e done'}); return [child.failure, (await gateway.send(child, '<hint>')).verification.passed]")
	r.returned(first, `["verify", true]`, 2, 0, 1)
	r.returned(r.resume(first.ID, unchanged), `["verify", true]`, 0, 2, 1)
}

func TestAQuestionIsAskedAgainOnlyIfItsGroundsHaveChanged(t *testing.T) {
	r := newRig(t)
	answer := func(id string, after int64, yes bool) {
		for event, err := range r.me.Events(r.ctx, id, after, true) {
			if expect.NoError(t, err); event.Type == seam.EventQuestion {
				expect.Equal(t, "the question", event.Approval.Action, "Go on?")
				_, err := r.me.Decide(event.ID, yes)
				expect.NoError(t, err)
				return
			}
		}
		t.Fatal("nothing was asked")
	}
	script := func(task string) string { return "log(await agent('<" + task + ">')); return gateway.ask('Go on?')" }
	run := r.start(reads, job(script("plan")))
	answer(run.ID, 0, true)
	r.returned(r.wait(run.ID), "true")
	r.returned(r.resume(run.ID, unchanged), "true")
	answer(run.ID, r.goOn(run.ID, edited(script("another plan"))).After, false)
	r.returned(r.wait(run.ID), "false")

	r.failed(r.run(seam.Request{ApprovalTimeout: time.Millisecond}, script("plan")), seam.FailureTimeout, `Nobody answered the question "Go on?"`)
}

func TestAMisuseOfTheGatewayNamesItsLine(t *testing.T) {
	r := newRig(t)
	for call, says := range map[string]string{
		"gateway.agent('<a>', {verfy: 'true'})":        "has no option verfy",
		"gateway.agent('<a>', {worktree: 'yes'})":      "of the type boolean",
		"gateway.agent('<a>', {backend: 'nobody'})":    `there is no provider "nobody"`,
		"gateway.agent(undefined)":                     "takes a string",
		"gateway.exec('touch x', {in: undefined})":     "takes what gateway.agent() gave",
		"gateway.send(null, 'more')":                   "takes what gateway.agent() gave",
		"gateway.diff(await gateway.agent('<plain>'))": "has no worktree",
	} {
		r.failed(r.run(reads, "log('first')\nawait "+call), seam.FailureScript, "test.js:2: ", says)
	}
}

func (r *rig) named(name string, request seam.Request, args any) seam.Result {
	r.t.Helper()
	named, err := r.engine.Named(r.ctx, r.Workspace, name)
	expect.NoError(r.t, err)
	named.Args, _ = json.Marshal(args)
	return r.wait(r.start(request, named).ID)
}

var checked = seam.Request{Permission: seam.WorkspaceWrite, Verify: "grep -q right state"}

func TestBestOfJudgesOnlyWhatPasses(t *testing.T) {
	r := newRig(t)
	r.configure("providers:\n  b: {kind: spawn, model: wrong}\n  c: {kind: spawn, model: right-too}\n")
	r.on("task", func(request *scripted.Request) scripted.Reply {
		switch prompt := request.Prompt(); {
		case strings.Contains(prompt, "Change 2:") && !strings.Contains(prompt, "+wrong"):
			return scripted.Answer(`{"best": 2, "reason": "It says more."}`)
		case request.Step() == 0:
			return scripted.Do(scripted.Shell("echo " + request.Model + " > state"))
		}
		return scripted.Say("Tried.")
	})
	request := checked
	request.Model = "right"
	result := r.named("best-of", request, map[string]any{"task": "<task>", "backends": []string{"spawn", "b", "c"}, "apply": true})
	expect.Contains(t, result.Output, `"reason":"It says more."`, `"backend":"b","passed":false`)
	expect.Equal(t, "its agents", *result.Agents, seam.AgentCounts{Started: 4})
	state, _ := os.ReadFile(r.Path("state"))
	expect.Equal(t, "what was applied", string(state), "right-too\n")
}

func TestRalphBelievesTheCheckAndNotTheWorker(t *testing.T) {
	r := newRig(t)
	var told atomic.Bool
	r.on("task", func(request *scripted.Request) scripted.Reply {
		if request.Said(scripted.User, "round 3") && request.Step() == 0 {
			told.Store(request.Said(scripted.User, "No such file") && request.Said(scripted.User, "All of it."))
			return scripted.Do(scripted.Shell("echo right > state"))
		}
		return scripted.Answer(`{"done": "All of it.", "next": "", "blocker": ""}`)
	})
	first := r.named("ralph", checked, map[string]any{"task": "<task>", "maxRounds": 2})
	r.failed(first, seam.FailureScript, "still fails after 2 rounds")
	second := r.resume(first.ID, withArgs(`{"task": "<task>", "maxRounds": 5}`))
	r.returned(second, `{"rounds": 3, "summary": "All of it."}`, 1, 2, 0)
	expect.Equal(t, "the last agent had the handover", told.Load(), true)
}

func TestABundledScriptSaysWhatItNeeds(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"fix", "best-of", "ralph"} {
		r.failed(r.named(name, writes, "<task>"), seam.FailureScript, name+" needs a check (--verify);")
		r.failed(r.named(name, checked, map[string]any{"task": "<task>", "aply": true}), seam.FailureScript, "does not know aply")
	}
	r.failed(r.named("fix", checked, map[string]any{"task": "<task>", "reviewer": "claude"}), seam.FailureScript, "does not know claude")
	r.paid()
}

func TestAMistakeThatGaveNullIsNoSuccess(t *testing.T) {
	r := newRig(t)
	for thunk, fails := range map[string]bool{
		"agent('<a>', {isolation: 'typo'})": true, "agent('<a>', {backend: 'typo'})": true, "agnet('<a>')": true, "{ throw new Error('on purpose') }": false,
	} {
		result := r.run(reads, meta+"return parallel([() => "+thunk+"])")
		r.returned(result, "[null]")
		expect.Equal(t, thunk, []any{workflow.HasFailures(result), len(result.Failures)}, []any{fails, 1})
	}
	expect.Contains(t, r.run(reads, "agent('<forgotten>')").Failures[0].Diagnostic, "Is an await missing?")
}

func TestAnAgentHasSettledWhenTheScriptHasItsAnswer(t *testing.T) {
	r := newRig(t)
	r.on("write", scripted.Steps(scripted.Do(scripted.Shell("touch made")), scripted.Answer("{}")))
	run := r.start(writes, job("return gateway.apply(await gateway.agent('<write>', {worktree: true, schema: {type: 'object'}}))"))
	r.returned(r.wait(run.ID), `{"files": ["made"]}`)
	completed := r.event(run, func(e seam.Event) bool { return e.Step != nil && e.Step.State == "completed" })
	last, err := r.me.EventsBefore(completed.Step.Child, 0, 1)
	expect.NoError(t, err)
	expect.Equal(t, "the child ended first", last[0].Seq < completed.Seq, true)
}
