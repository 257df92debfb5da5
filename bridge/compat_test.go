package bridge_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// codexServer is what a host depends on in "codex mcp-server".
type codexServer struct {
	Tools []struct {
		Name                      string
		InputSchema, OutputSchema struct {
			Required   []string
			Properties map[string]struct {
				Type string
				Enum []string
			}
		}
	}
	Answer map[string]any
}

// codexHost has a wait limit that every call passes.
func (r *rig) codexHost(defaults seam.Request, roots ...string) *host {
	defaults.Provider = "able"
	return r.connect(bridge.MCPOptions{Compat: "codex", Defaults: defaults, WaitLimit: 1}, roots...)
}

func (p reply) threadID() string {
	var result struct{ ThreadID string }
	p.r.must(json.Unmarshal([]byte(p.structured), &result))
	return result.ThreadID
}

func TestCompatHasTheShapeOfCodexsOwnServer(t *testing.T) {
	r := newRig(t)
	h := r.codexHost(seam.Request{}, r.project)
	listed, err := h.ListTools(r.ctx, nil)
	r.must(err)
	go func() { (<-r.puppet.turns).answer("Hello.") }()
	answer, err := h.CallTool(r.ctx, &mcp.CallToolParams{Name: "codex", Arguments: args{"prompt": "Greet."}})
	r.must(err)
	children, err := r.Person(r.project).List(seam.ScopeAll)
	r.must(err)

	var got, want codexServer
	ours, err := json.Marshal(args{"tools": listed.Tools, "answer": answer})
	r.must(err)
	r.must(json.Unmarshal(ours, &got))
	theirs, err := os.ReadFile("testdata/codex-mcp-server.json")
	r.must(err)
	r.must(json.Unmarshal([]byte(strings.ReplaceAll(string(theirs), "THREAD", children[0].ID)), &want))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestCompatCarriesAConversation(t *testing.T) {
	r := newRig(t)
	r.must(os.Mkdir(filepath.Join(r.project, "sub"), 0o700))
	h := r.codexHost(seam.Request{Persona: "Be brief."}, r.project)
	call := h.begin(r.ctx, "codex", args{
		"prompt": "Work.", "cwd": "sub", "sandbox": "workspace-write", "approval-policy": "never", "model": "large",
		"config": args{"model": "small", "model_reasoning_effort": "high"}, "developer-instructions": "Use tabs.",
	})
	child := r.nextTurn()
	equal(r, "workspace", child.Workspace, filepath.Join(r.project, "sub"))
	equal(r, "permission", child.Permission, seam.WorkspaceWrite)
	equal(r, "model and effort", child.Model+" "+child.Effort, "large high")
	equal(r, "both personas", strings.Contains(child.Instructions, "Be brief.\n\nUse tabs."), true)
	r.use(child, "send_message", args{"agent_id": "parent", "message": "Half way."}).succeeds()
	long := strings.Repeat("word ", 20_000) + "end"
	child.answer(long)
	id := receive(r, call).succeeds("Half way.", long).threadID()

	h.hangUp()
	h = r.codexHost(seam.Request{}, r.project)
	call = h.begin(r.ctx, "codex-reply", args{"conversationId": id, "prompt": "More."})
	child = r.nextTurn()
	child.say("So far")
	child.end <- seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureAuth, Diagnostic: "No login."}
	equal(r, "a failure's thread", receive(r, call).fails("No login.", "So far").threadID(), id)

	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	h = r.codexHost(seam.Request{}, r.project)
	h.begin(ctx, "codex-reply", args{"threadId": id, "prompt": "Again."})
	child = r.nextTurn()
	receive(r, h.progress) // The call is waiting.
	cancel()
	receive(r, child.cancelled)
	equal(r, "a cancelled call's child", r.settled(id).StopReason, seam.Aborted)
}

func TestCompatWritesInTheDoorsDirectoryForAHostWithNoRoots(t *testing.T) {
	r := newRig(t)
	call := r.codexHost(seam.Request{}).begin(r.ctx, "codex", args{"prompt": "Work.", "sandbox": "workspace-write"})
	child := r.nextTurn()
	equal(r, "workspace", child.Workspace, r.Person(".").Workspace())
	child.answer("Done.")
	receive(r, call).succeeds("Done.")
}

func TestCompatRefusesWhatItCannotHonour(t *testing.T) {
	r := newRig(t)
	h := r.codexHost(seam.Request{}, r.project)
	refused := func(tool string, arguments args, want string) {
		t.Helper()
		arguments["prompt"] = "Work."
		if got := h.call(tool, arguments).fails(); !strings.Contains(got.text, want) || got.structured != "null" {
			t.Errorf("%v: got %s and %s, want only a text with %q", arguments, got.text, got.structured, want)
		}
	}
	refused("codex", args{"approval-policy": "on-request"}, "approval-policy on-request; nobody can be asked")
	refused("codex", args{"base-instructions": "Be odd."}, "use developer-instructions")
	refused("codex", args{"compact-prompt": "Shorten."}, "compact-prompt")
	refused("codex", args{"config": args{"sandbox_mode": "danger-full-access"}}, "config.sandbox_mode")
	refused("codex", args{"config": args{"model": 5}}, "as strings")
	refused("codex", args{"profile": "fast"}, `unknown field "profile"`)
	refused("codex", args{"sandbox": "danger-full-access"}, "maxPermission")
	refused("codex", args{"sandbox": "workspace-write", "cwd": ".."}, "must work inside")
	refused("codex-reply", args{}, `"threadId" is missing`)
	refused("codex-reply", args{"threadId": "019c22a7-0000-7000-8000-000000000000"}, "NOT_FOUND")
	equal(r, "turns", len(r.puppet.turns), 0)
}
