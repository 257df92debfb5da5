package bridge_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAHostRunsAndResumesAWorkflow(t *testing.T) {
	r := newRig(t)
	h := r.host()
	const script = "return [await agent('First.'), await agent(args.prompt, {label: 'second'})]"
	call := h.begin(r.ctx, "workflow", args{"script": script, "meta": args{"name": "pair", "description": "Two."}, "args": args{"prompt": "Second."}})
	r.nextTurn().answer("one")
	r.nextTurn().end <- seam.Failed(seam.FailureModel, "The model is down.")
	id := receive(r, call).succeeds(`one`, "second", "The model is down.", "failed").ID
	h.call("list_agents", args{}).succeeds(id, "pair", "workflow")
	h.call("send_message", args{"agent_id": id, "message": "More."}).fails("resume it as a workflow")
	h.call("workflow", args{"resume": id, "permission": "workspace-write"}).fails("a run keeps its")

	h.call("workflow", args{"resume": id, "run_in_background": true}).succeeds(id)
	again := r.nextTurn()
	equal(r, "what runs again", again.message, "Second.")
	again.answer("two")
	equal(r, "the result", h.call("wait_agent", args{}).succeeds("two").isError, false)
}

func TestAWorkflowOutlivesItsCall(t *testing.T) {
	r := newRig(t)
	h := r.host()
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	go func() {
		_, _ = h.CallTool(ctx, &mcp.CallToolParams{Name: "workflow", Arguments: args{"script": "await agent('First.'); return agent('Second.')"}})
	}()
	first := r.nextTurn()
	cancel()
	h.call("list_agents", args{}).succeeds("running")
	first.answer("one")
	r.nextTurn().answer("two")
	runs, err := r.Person(r.project).List(seam.ScopeAll)
	r.must(err)
	equal(r, "the result", r.settled(runs[0].ID).Output, "two")
}

func TestAScriptIsHeldToTheRowsOfItsDoor(t *testing.T) {
	r := newRig(t)
	const refusal = ".then(() => 'allowed', (e) => e.message)"
	h := r.host()
	h.call("workflow", args{"script": "return agent('Go.', {backend: 'plain'})" + refusal}).succeeds("there is no backend", "able")
	h.call("workflow", args{"script": "return 1", "permission": "danger-full-access"}).fails("UNAUTHORIZED")
	h.call("workflow", args{"script": "return 1", "permission": "workspace-write", "cwd": r.directory()}).fails("must work inside")
	h.call("workflow", args{"script": "return 1", "name": "fix"}).fails("not both")
	h.call("workflow", args{"script": "return ("}).fails("script:1: SyntaxError")
	h.call("workflow", args{}).fails("give a script")

	filtered := r.connect(bridge.MCPOptions{Defaults: seam.Request{Provider: "able", ToolFilter: seam.ToolFilter{Deny: []string{"shell"}}}}, r.project)
	call := filtered.begin(r.ctx, "workflow", args{"script": "await agent('Go.'); return gateway.exec('id')" + refusal})
	agent := r.nextTurn()
	equal(r, "the agent's filter", fmt.Sprint(agent.Filter.Deny), "[sh]")
	agent.answer("done")
	receive(r, call).succeeds("may not run commands")
}

func TestAChatHasTheToolAndAChildDoesNot(t *testing.T) {
	r := newRig(t)
	r.configure("maxDepth: 2\n")
	offers := func(turn *turn) bool {
		return strings.Contains(fmt.Sprint(turn.Tools), "{workflow ")
	}
	chat, err := r.NewChat(r.ctx, "test", seam.ChatOptions{Request: seam.Request{Provider: "able", Workspace: r.project}})
	r.must(err)
	go func() { _, _ = chat.Prompt(r.ctx, seam.Message{Text: "Go."}, nil) }()
	own := r.nextTurn()
	r.use(own, "workflow", args{"script": "return gateway.defaults.permission", "provider": "codex"}).succeeds("read-only")
	r.use(own, "workflow", args{"script": "return 1", "permission": "workspace-write"}).fails("your permission is read-only")
	r.must(chat.Close())
	_, err = r.Person(r.project).Start(r.ctx, seam.Request{Provider: "able", Prompt: "Go."})
	r.must(err)
	equal(r, "who has the tool", [2]bool{offers(own), offers(r.nextTurn())}, [2]bool{true, false})
}
