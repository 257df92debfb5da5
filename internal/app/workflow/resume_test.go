package workflow_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const twelve = "const tasks = Array.from({length: 12}, (_, i) => `<task ${i}>`); let all = []; "

var shapes = map[string]string{
	"parallel": "all = await parallel(tasks.map((task) => () => agent(task)))",
	"sequence": "for (const task of tasks) all.push(await agent(task))",
	"backward": "for (const task of tasks.toReversed()) all.unshift(await agent(task, {label: 'another', phase: 'Back'}))",
	"pipeline": "all = (await pipeline([0, 2, 4, 6, 8, 10], (i) => agent(tasks[i]), async (first, i) => [first, await agent(tasks[i + 1])])).flat()",
}

func shaped(shape, edit string) string {
	return twelve + edit + ";" + shapes[shape] + "; return all.slice(0, 3)"
}

func allTwelve() (names []string) {
	for i := range 12 {
		names = append(names, fmt.Sprint("task ", i))
	}
	return names
}

func TestAnEditOfOnePromptInTwelveRunsOneAgent(t *testing.T) {
	t.Parallel()
	for shape := range shapes {
		t.Run(shape, func(t *testing.T) {
			r := newRig(t)
			first := r.run(reads, shaped(shape, ""))
			r.returned(first, `["did task 0", "did task 1", "did task 2"]`, 12, 0, 0)
			r.paid(allTwelve()...)

			second := r.resume(first.ID, edited(shaped(shape, "tasks[1] = '<other>'")))
			r.returned(second, `["did task 0", "did other", "did task 2"]`, 1, 11, 0)
			r.paid("other")
			expect.Equal(t, "the second pass's tokens", *second.Usage.InputTokens, int64(scripted.DefaultUsage.Input))

			for another := range shapes {
				r.returned(r.resume(first.ID, edited(shaped(another, ""))), `["did task 0", "did task 1", "did task 2"]`, 0, 12, 0)
			}
			r.paid()
		})
	}
}

func TestWritersSideBySideDoNotOutdateEachOther(t *testing.T) {
	r := newRig(t)
	first := r.run(writes, shaped("parallel", ""))
	r.paid(allTwelve()...)
	r.returned(r.resume(first.ID, edited(shaped("parallel", "tasks[1] = '<other>'"))), `["did task 0", "did other", "did task 2"]`, 1, 11, 0)
	r.returned(r.resume(first.ID, unchanged), `["did task 0", "did other", "did task 2"]`, 0, 12, 0)
	r.paid("other")
}

func TestOnlyAFailedAgentRunsAgain(t *testing.T) {
	r := newRig(t)
	r.on("task 1", always(scripted.Fail(400, "The model is down.")))
	first := r.run(reads, shaped("sequence", ""))
	r.returned(first, `["did task 0", null, "did task 2"]`, 12, 0, 1)
	expect.Equal(t, "the failed agent", first.Failures[0].Child, r.agents(first.ID)[1].ID)
	expect.Contains(t, first.Failures[0].Diagnostic, "The model is down.")
	r.paid(allTwelve()...)

	r.on("task 1", nil)
	r.returned(r.resume(first.ID, unchanged), `["did task 0", "did task 1", "did task 2"]`, 1, 11, 0)
	r.paid("task 1")
}

func TestTheSameRequestTwiceIsTwoAgents(t *testing.T) {
	r := newRig(t)
	times := func(n int) string {
		return fmt.Sprintf("return (await parallel(Array(%d).fill(() => agent('<vote>')))).length", n)
	}
	first := r.run(reads, times(2))
	r.returned(r.resume(first.ID, edited(times(3))), "3", 1, 2, 0)
	r.paid("vote", "vote", "vote")
}

func TestAResumeTakesTheSameCourse(t *testing.T) {
	r := newRig(t)
	_, release := r.hold("slow")
	run := r.start(reads, job("const order = []; await parallel(['<slow>', '<quick>'].map((task) => async () => order.push(await agent(task))));"+
		"return [order, await agent(`<sum> ${order} ${Math.random()}`)]"))
	r.reaches(run, "<quick>", "completed")
	release()
	const want = `[["did quick", "did slow"], "did sum"]`
	r.returned(r.wait(run.ID), want, 3, 0, 0)
	r.returned(r.resume(run.ID, unchanged), want, 0, 3, 0)
}

func TestWhatFollowedAWriterIsNotReusedOnceThatRunsAgain(t *testing.T) {
	r := newRig(t)
	r.runs("fix one", "echo one > state")
	r.runs("fix two", "echo two > state")
	r.runs("test", "cat state")
	script := func(fix string) string {
		return "await agent('<plan>'); await agent('<" + fix + ">'); return (await gateway.agent('<test>', {permission: 'read-only'})).value"
	}
	first := r.run(writes, script("fix one"))
	r.returned(first, `"saw one"`, 3, 0, 0)
	r.returned(r.resume(first.ID, unchanged), `"saw one"`, 0, 3, 0)
	r.returned(r.resume(first.ID, edited(script("fix two"))), `"saw two"`, 2, 1, 0)
	r.returned(r.resume(first.ID, unchanged), `"saw two"`, 0, 3, 0)
	// The first fix has been written over, so taking the edit back must not bring back its results.
	r.returned(r.resume(first.ID, edited(script("fix one"))), `"saw one"`, 2, 1, 0)
}

func TestARepeatedWriterOutdatesTheTestsThatSawItFail(t *testing.T) {
	r := newRig(t)
	r.on("fix", always(scripted.Fail(400, "The model is down.")))
	first := r.run(writes, "await agent('<fix>'); return (await gateway.exec('test -e fixed')).ok")
	r.returned(first, "false", 1, 0, 1)
	r.runs("fix", "touch fixed")
	r.returned(r.resume(first.ID, unchanged), "true", 1, 0, 0)
}

func TestAStepThatIsMovedBehindAWriterRunsAgain(t *testing.T) {
	r := newRig(t)
	r.runs("fix", "touch fixed")
	const fix, look = "await agent('<fix>');", "const seen = (await gateway.exec('test -e fixed')).ok;"
	first := r.run(writes, look+fix+"return seen")
	r.returned(first, "false")
	r.returned(r.resume(first.ID, edited(fix+look+"return seen")), "true")
}

func TestWhatCannotChangeTheWorkspaceOutdatesNothing(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"a worktree": "isolation: 'worktree'", "a role that reads": "agentType: 'Explore'"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			script := func(task string) string {
				return meta + "await agent('<" + task + ">', {" + options + "}); return agent('<after>')"
			}
			first := r.run(writes, script("one"))
			r.returned(r.resume(first.ID, edited(script("two"))), `"did after"`, 1, 1, 0)
			r.returned(r.resume(first.ID, edited(script("one"))), `"did after"`, 0, 2, 0)
		})
	}
}

func TestACutWriterIsNotRunAgainUnasked(t *testing.T) {
	r := newRig(t)
	reached, _ := r.hold("write")
	run := r.start(writes, job("await agent('<before>'); return [await agent('<write>'), await agent('<after>')]"))
	reached()
	writer := r.reaches(run, "<write>", "running").Child
	expect.NoError(t, r.me.Stop(r.ctx, run.ID))
	expect.Equal(t, "the stopped run", r.wait(run.ID).StopReason, seam.Aborted)
	r.paid("before", "write")

	r.on("write", nil)
	for range 2 {
		r.failed(r.resume(run.ID, unchanged), seam.FailureCrash, writer, "not run again unasked", "--rerun-cut")
	}
	r.paid()
	r.returned(r.resume(run.ID, rerunCut), `["did write", "did after"]`, 2, 1, 0)
	r.returned(r.resume(run.ID, unchanged), `["did write", "did after"]`, 0, 3, 0)
}

func TestACutCommandIsNotRunAgainUnasked(t *testing.T) {
	r := newRig(t)
	run := r.start(writes, job("return (await gateway.exec('echo >> runs; test -e go || exec sleep 987')).ok"))
	_, err := r.WaitRunning(r.ctx, "sleep 987")
	_, change := r.engine.Resume(r.ctx, r.me, run.ID, edited("return 1"))
	expect.Equal(t, "an edit meanwhile", seam.CodeOf(change), seam.CodeConflict)
	expect.NoError(t, err, r.me.Stop(r.ctx, run.ID), r.WaitGone(r.ctx, "sleep 987"), r.WriteFile("go", ""))
	r.failed(r.resume(run.ID, unchanged), seam.FailureCrash, "not run again unasked")
	r.returned(r.resume(run.ID, rerunCut), "true")
	r.returned(r.resume(run.ID, unchanged), "true")
	runs, _ := os.ReadFile(r.Path("runs"))
	expect.Equal(t, "how often it ran", len(runs), 2)
}

func TestOtherCutAgentsRunAgain(t *testing.T) {
	r := newRig(t)
	reachedReader, _ := r.hold("read")
	reachedCopy, _ := r.hold("copy")
	run := r.start(writes, job(meta+"return Promise.all([agent('<read>', {agentType: 'Explore'}), agent('<copy>', {isolation: 'worktree'})])"))
	reachedReader()
	reachedCopy()
	expect.NoError(t, r.me.Stop(r.ctx, run.ID))
	r.on("read", nil)
	r.on("copy", nil)
	r.returned(r.resume(run.ID, unchanged), `["did read", "did copy"]`, 2, 0, 0)
}

func TestAResumeTakesUpTheAgentsThatStillRun(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]string{"after an edit": "return slow", "after a throw": "await agent('<quick>'); throw new Error('a slip')"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			_, release := r.hold("slow")
			run := r.start(writes, job("const slow = agent('<slow>');"+ending))
			r.reaches(run, "<slow>", "running")
			if strings.Contains(ending, "throw") {
				r.noted(run, "test.js:1: Error: a slip")
			}
			expect.Equal(t, "an unchanged resume only follows", r.goOn(run.ID, unchanged).Reused, true)

			again := r.goOn(run.ID, edited("return 'edited: ' + await agent('<slow>')"))
			r.reaches(again, "<slow>", "running")
			release()
			r.returned(r.wait(run.ID), `"edited: did slow"`, 0, 1, 0)
		})
	}
}

func TestAThrowLetsTheAgentsUnderWayFinish(t *testing.T) {
	r := newRig(t)
	_, release := r.hold("slow")
	one := job("const all = [agent('<slow>'), agent('<quick>'), agent('<queued>'), agent('<queued too>')]; await all[1]; null.x")
	one.Concurrency = 2
	run := r.start(reads, one)
	r.noted(run, "left to finish")
	release()
	r.failed(r.wait(run.ID), seam.FailureScript, "test.js:1: TypeError")
	r.paid("slow", "quick")
	r.returned(r.resume(run.ID, edited("return agent('<slow>')")), `"did slow"`, 0, 1, 0)
}

func TestNewStepsWaitForAReplacedWriter(t *testing.T) {
	r := newRig(t)
	_, release := r.hold("old")
	run := r.start(writes, job("return agent('<old>')"))
	old := r.reaches(run, "<old>", "running").Child
	r.on("new", func(*scripted.Request) scripted.Reply {
		earlier, _ := r.me.Get(old)
		return scripted.Say(string(earlier.State))
	})
	r.noted(r.goOn(run.ID, edited("return agent('<new>')")), "New steps wait for "+old)
	release()
	r.returned(r.wait(run.ID), `"settled"`)
}

func TestABudgetStopsTheRunUntilItIsRaised(t *testing.T) {
	r := newRig(t)
	first := r.run(seam.Request{BudgetTokens: 300}, shaped("sequence", ""))
	expect.Equal(t, "the run", first.StopReason, seam.Aborted)
	expect.Contains(t, first.Diagnostic, "past its budget of 300", "a larger budget")
	_, err := r.engine.Resume(r.ctx, r.me, first.ID, unchanged)
	expect.Equal(t, "a resume", seam.CodeOf(err), seam.CodeBudgetExceeded)
	expect.Equal(t, "a host's change", seam.CodeOf(inner.Of(r.gateway.Host("h", r.Workspace)).SetLimits(first.ID, inner.Limits{BudgetTokens: 9000})), seam.CodeUnauthorized)

	expect.NoError(t, inner.Of(r.me).SetLimits(first.ID, inner.Limits{BudgetTokens: 9000}))
	second := r.resume(first.ID, unchanged)
	r.returned(second, `["did task 0", "did task 1", "did task 2"]`)
	if second.Agents.Reused < 2 {
		t.Errorf("the agents within the budget were not reused: %+v", second.Agents)
	}
}

func TestAScriptCanKeepWithinItsBudget(t *testing.T) {
	r := newRig(t)
	script := meta + "let n = 0; while (budget.remaining() >= 120) await agent(`<task ${n++}>`); return [n, budget.total, budget.spent()]"
	first := r.run(seam.Request{BudgetTokens: 400}, script)
	r.returned(first, "[3, 400, 360]", 3, 0, 0)
	r.returned(r.resume(first.ID, unchanged), "[3, 400, 360]", 0, 3, 0)
}

func TestOnlyARunTakesOrders(t *testing.T) {
	r := newRig(t)
	run := r.run(reads, "return (await gateway.agent('<one>')).id")
	_, err := r.me.Send(r.ctx, run.ID, seam.Message{Text: "// {}\nreturn 1"}, seam.SendOptions{})
	expect.Equal(t, "a send to the run", seam.CodeOf(err), seam.CodeNotResumable)
	_, err = r.me.Start(r.ctx, seam.Request{Provider: "spawn", Prompt: "Go on.", Fork: run.ID})
	expect.Equal(t, "a fork of the run", seam.CodeOf(err), seam.CodeInvalidRequest)
	_, err = inner.Of(r.me).ResumeWorkflow(r.ctx, run.Output, "// {}\nreturn 1")
	expect.Equal(t, "orders for its agent", seam.CodeOf(err), seam.CodeInvalidRequest)
	_, err = r.engine.Resume(r.ctx, r.gateway.Host("h", r.Workspace), run.ID, func(*workflow.Job) {})
	expect.Equal(t, "a stranger's resume", seam.CodeOf(err), seam.CodeUnauthorized)
}

func TestAWriterThatMetARateLimitOutdatesTooAndARefusedStepDoesNot(t *testing.T) {
	r := newRig(t)
	r.runs("one", "echo one > state")
	r.runs("test", "cat state")
	r.on("two", scripted.Steps(scripted.Do(scripted.Shell("echo two > state")), outOfQuota))
	script := func(fix string) string {
		return "await gateway.apply(await gateway.agent('<" + fix + ">')).catch(() => {}); return (await gateway.agent('<test>', {permission: 'read-only'})).value"
	}
	first := r.run(seam.Request{Permission: seam.WorkspaceWrite, WaitForQuota: time.Millisecond}, script("one"))
	r.returned(r.resume(first.ID, unchanged), `"saw one"`, 0, 2, 0)
	r.failed(r.resume(first.ID, edited(script("two"))), seam.FailureRateLimit)
	r.returned(r.resume(first.ID, edited(script("one"))), `"saw one"`, 2, 0, 0)
}

func TestToLookAtAFailedAgentDoesNotKeepItFromRunningAgain(t *testing.T) {
	r := newRig(t)
	r.on("work", always(scripted.Fail(400, "The model is down.")))
	first := r.run(writes, "const child = await gateway.agent('<work>', {worktree: true}); await gateway.diff(child); return child.ok")
	r.on("work", nil)
	r.returned(r.resume(first.ID, unchanged), "true", 1, 0, 0)
}

func TestAResumeTakesTheWorkOfAChildThatAPersonHasMended(t *testing.T) {
	r := newRig(t)
	r.runs("hint", "touch done")
	first := r.run(seam.Request{Permission: seam.WorkspaceWrite, Verify: "test -e done", VerifyAttempts: 1}, "return (await gateway.agent('<try>', {worktree: true})).files")
	r.returned(first, "[]", 1, 0, 1)
	hint, err := r.me.Send(r.ctx, first.Failures[0].Child, seam.Message{Text: "<hint>"}, seam.SendOptions{})
	expect.NoError(t, err)
	r.wait(hint.ID)
	for range 2 {
		r.returned(r.resume(first.ID, unchanged), `["done"]`, 0, 1, 0)
	}
}

func TestAMendedAgentStillAnswersInItsStepsForm(t *testing.T) {
	r := newRig(t)
	r.on("try", always(scripted.Fail(400, "The model is down.")))
	first := r.run(reads, "return (await gateway.agent('<try>', {schema: {type: 'object', required: ['n']}})).value")
	r.on("hint", func(request *scripted.Request) scripted.Reply {
		if request.Contains("in the form that is asked for") {
			return scripted.Answer(`{"n": 1}`)
		}
		return scripted.Say("It is done.")
	})
	hint, err := r.me.Send(r.ctx, first.Failures[0].Child, seam.Message{Text: "<hint>"}, seam.SendOptions{})
	expect.NoError(t, err)
	r.wait(hint.ID)
	for range 2 {
		r.returned(r.resume(first.ID, unchanged), `{"n":1}`, 0, 1, 0)
	}
}

func TestTwoResumesAtOnceAreOnePass(t *testing.T) {
	r := newRig(t)
	r.on("work", always(scripted.Fail(400, "The model is down.")))
	first := r.run(reads, "return agent('<work>')")
	_, release := r.hold("work")
	var resuming sync.WaitGroup
	for range 3 {
		resuming.Go(func() {
			if _, err := r.engine.Resume(r.ctx, r.me, first.ID, unchanged); err != nil {
				t.Error(err)
			}
		})
	}
	resuming.Wait()
	release()
	r.returned(r.wait(first.ID), `"did work"`, 1, 0, 0)
}
