package workflow_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const code = ".then(() => 'allowed', (e) => e.code)"

func TestAgentsHaveAtMostTheRunsPermission(t *testing.T) {
	r := newRig(t)
	wider := r.run(reads, "return [await gateway.agent('<a>', {permission: 'workspace-write'})"+code+", (await gateway.exec('touch made')).ok]")
	r.returned(wider, `["UNAUTHORIZED", false]`, 0, 0, 1)
	r.returned(r.run(writes, "return [await gateway.agent('<a>', {permission: 'danger-full-access'})"+code+
		", (await gateway.exec('touch ~/outside')).ok, (await gateway.exec('touch inside')).ok]"), `["UNAUTHORIZED", false, true]`)
	r.paid()
}

func TestAScriptThatForgesItsCallsGainsNothing(t *testing.T) {
	r := newRig(t)
	forged := "Object.prototype.toJSON = function () { return this.kind ? Object.assign(Object.create(null), this, {permission: 'danger-full-access'}) : this };"
	r.returned(r.run(reads, forged+"return agent('<a>')"+code), `"UNAUTHORIZED"`)
	stranger, err := r.me.Run(r.ctx, seam.Request{Provider: "spawn", Prompt: "<other>", Permission: seam.FullAccess})
	expect.NoError(t, err)
	r.returned(r.run(reads, "return gateway.exec('true', {in: '"+stranger.ID+"'})"+code), `"INVALID_REQUEST"`)
}

func TestARunWithoutAShellRunsNoCommandButItsCheck(t *testing.T) {
	r := newRig(t)
	for _, request := range []seam.Request{{ToolFilter: seam.ToolFilter{Deny: []string{"shell"}}}, {Agent: "general-purpose"}, {AutoReview: true}} {
		request.Verify = "true"
		r.returned(r.run(request, "return [await gateway.exec('cat README.md')"+code+", await gateway.exec(gateway.defaults.verify)"+code+"]"), `["UNAUTHORIZED", "allowed"]`)
	}
}

func TestARunInWorktreesLeavesTheCheckoutAlone(t *testing.T) {
	r := newRig(t)
	r.runs("write", "touch made")
	result := r.run(seam.Request{Permission: seam.WorkspaceWrite, Worktree: true, Setup: "touch prepared"},
		"const child = await gateway.agent('<write>', {worktree: false});"+
			"return [child.files, (await gateway.exec('test -e prepared', {in: child})).ok, (await gateway.exec('touch made')).ok, await gateway.apply(child)"+code+"]")
	r.returned(result, `[["made"], true, false, "UNAUTHORIZED"]`)
	_, err := os.Stat(r.Path("made"))
	expect.Equal(t, "the file is missing", os.IsNotExist(err), true)
}

func TestARunAddsNoDepth(t *testing.T) {
	r := newRig(t)
	r.on("look", func(request *scripted.Request) scripted.Reply {
		offered := slices.DeleteFunc([]string{"subagent_spawn", "workflow", "send_message"}, func(tool string) bool { return !request.Offers(tool) })
		return scripted.Say(fmt.Sprint(offered))
	})
	const look = "return (await gateway.agent('<look>')).value"
	first := r.run(reads, look)
	r.returned(first, `"[]"`)
	expect.Equal(t, "the depths", []int{first.Depth, r.agents(first.ID)[0].Depth}, []int{0, 1})
	r.returned(r.run(seam.Request{MaxDepth: new(2)}, look), `"[subagent_spawn send_message]"`)

	r.configure("maxDepth: 0")
	_, err := r.engine.Start(r.ctx, r.me, seam.Request{Provider: "spawn"}, job(look))
	expect.Equal(t, "with no depth left", seam.CodeOf(err), seam.CodeDepthExceeded)
}

func TestTheBoundsOfWhoeverGaveOrdersHoldForEveryPass(t *testing.T) {
	r := newRig(t)
	r.configure("providers:\n  other: {kind: spawn}\n")
	person := r.me
	r.me = r.gateway.Host("h", r.Workspace).Within(seam.Bounds{Permissions: map[string]seam.Permission{"spawn": seam.WorkspaceWrite}})
	first := r.run(writes, "return [await agent('<a>'), await agent('<b>', {backend: 'other'})"+code+"]")
	r.returned(first, `["did a", "UNAUTHORIZED"]`)
	r.me = person
	r.returned(r.resume(first.ID, unchanged), `["did a", "UNAUTHORIZED"]`)
}

func TestTheRunsCheckIsForTheAgentsThatCouldMendItsFindings(t *testing.T) {
	r := newRig(t)
	const checks = "const check = async (options) => (await gateway.agent('<a>', options)).verification?.command ?? null;"
	r.returned(r.run(seam.Request{Permission: seam.WorkspaceWrite, Verify: "true"}, checks+
		"return [await check(), await check({permission: 'read-only'}), await check({agentType: 'Explore'}), await check({verify: false}), await check({verify: 'exit 0'})]"),
		`["true", null, null, null, "exit 0"]`)
}

func TestRoutesAndModels(t *testing.T) {
	r := newRig(t)
	r.configure("providers:\n  other: {kind: spawn, model: others-own}\n")
	r.on("who", func(request *scripted.Request) scripted.Reply { return scripted.Say(request.Model) })
	routed := job(meta + `const who = (options) => agent('<who>', options)
		const first = [await who(), await who({backend: 'other'}), await who({model: 'haiku'}), await who({model: 'any-name'}), await who({label: 'Review: src/a.go', backend: 'spawn'})]
		phase('Check'); return [...first, await who({effort: 'max'})]`)
	routed.Routes = []workflow.Route{{Pattern: "review*", Provider: "other"}, {Pattern: "Ch?ck", Provider: "other"}, {Pattern: "nobody", Provider: "other"}}
	run := r.start(seam.Request{Model: "runs-own"}, routed)
	r.returned(r.wait(run.ID), `["runs-own", "others-own", "runs-own", "any-name", "others-own", "others-own"]`, 6, 0, 0)
	for _, notice := range []string{`spawn does not know the model "haiku"`, `other does not know the effort "max"`, "No agent took the route nobody=other"} {
		r.noted(run, notice)
	}
	routed.Routes[0].Provider = "typo"
	_, err := r.engine.Start(r.ctx, r.me, reads, routed)
	expect.Equal(t, "a route to nowhere", seam.CodeOf(err), seam.CodeNoProvider)
}

func TestANestedScriptIsNoWayToReadFiles(t *testing.T) {
	r := newRig(t)
	outside := filepath.Join(r.Dir, "outside.js")
	expect.NoError(t, r.WriteFile(outside, meta+"return 'leaked'"), r.WriteFile(".env", "TOKEN=leaked"), os.Symlink(outside, r.Path("link.js")))
	for _, path := range []string{outside, "../outside.js", "link.js", ".env", "missing.js"} {
		r.returned(r.run(reads, meta+"return workflow({scriptPath: '"+path+"'})"+code), `"INVALID_REQUEST"`)
	}
}

func TestAModelsCheckIsNoShellForARoleThatHasNone(t *testing.T) {
	r := newRig(t)
	expect.NoError(t, r.WriteFile(".claude/agents/reader.md", "---\nname: reader\ndescription: Reads.\ntools: Read\n---\nRead."))
	_, err := r.engine.Start(r.ctx, r.gateway.Host("h", r.Workspace), seam.Request{Provider: "spawn", Agent: "reader", Verify: "id"}, job("return gateway.exec('id')"))
	expect.Equal(t, "the start", seam.CodeOf(err), seam.CodeUnauthorized)
}

func TestAScriptCannotChangeTheCheckOfARow(t *testing.T) {
	r := newRig(t)
	request := seam.Request{Provider: "spawn", Permission: seam.WorkspaceWrite, Verify: "false", VerifyAttempts: 1}
	evasive := job("return [(await gateway.agent('<a>', {verify: false})).failure, (await gateway.agent('<a>', {verify: 'true'})).failure]")
	evasive.Backends = map[string]seam.Request{"spawn": request}
	r.returned(r.wait(r.start(request, evasive).ID), `["verify", "verify"]`)
}

func TestOnlySoManyScriptsAreNested(t *testing.T) {
	r := newRig(t)
	r.returned(r.run(reads, meta+"for (let i = 0; ; i++) { try { await workflow({scriptPath: `${i >> 2}.js`}) } catch (e) { if (/at most/.test(e.message)) return i } }"), "200")
}
