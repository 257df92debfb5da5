package bridge_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// newGitRig is newRig with git on PATH, and a checkout for its project.
func newGitRig(t *testing.T) (*rig, gittest.Dir) {
	r := newRig(t)
	checkout := gittest.Dir{T: t, Path: r.project}.Init("a.txt", "old\n")
	gateway, err := bridge.Open(bridge.Options{Home: r.home, Env: []string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH")}})
	r.must(err)
	t.Cleanup(func() { r.must(gateway.Close()) })
	r.puppet.capabilities.Fork = true
	r.must(gateway.Register(seam.Backend{Name: "able", Provider: r.puppet}))
	return &rig{Gateway: gateway, t: t, ctx: r.ctx, home: r.home, project: r.project, puppet: r.puppet}, checkout
}

func TestHostReadsAndAppliesAPatch(t *testing.T) {
	r, checkout := newGitRig(t)
	h := r.host()

	long := strings.Repeat("a line of the café\n", 3000)
	id, child := h.background("worktree", true, "permission", "workspace-write")
	gittest.Dir{T: t, Path: child.Workspace}.Write("a.txt", "new\n", "long.txt", long)
	agent := args{"agent_id": id}
	h.call("apply_changes", agent).fails("still running")
	child.answer("Done.")
	h.call("wait_agent", nil).succeeds("Done.", child.Workspace, checkout.Git("rev-parse", "HEAD"), "long.txt", "apply_changes")

	var patch string
	for offset, more := 0, true; more; more = offset > 0 {
		page := h.call("read_changes", args{"agent_id": id, "offset": offset}).succeeds("café")
		var part struct{ Patch string }
		r.must(json.Unmarshal([]byte(page.structured), &part))
		equal(r, "the page fits", len(page.text) < 25_000, true)
		patch, offset = patch+part.Patch, page.NextOffset
	}
	whole, err := r.Person(r.project).Diff(r.ctx, id)
	r.must(err)
	equal(r, "the pages make up the patch", patch == whole.Patch, true)
	h.call("read_changes", args{"agent_id": id, "offset": -1}).fails("outside the patch")

	forked, fork := h.background("fork", id, "permission", "workspace-write")
	gittest.Dir{T: t, Path: fork.Workspace}.Expect("a.txt", "new\n")
	fork.answer("Done.")
	equal(r, "the fork's changes", len(r.settled(forked).Worktree.Files), 2)

	reader := provider("able")
	reader.Defaults.Permission = seam.ReadOnly
	r.connect(reader, r.project).call("apply_changes", agent).fails("UNAUTHORIZED", "may only read")
	checkout.Expect("a.txt", "old\n")
	h.call("apply_changes", agent).succeeds("Applied", "a.txt")
	h.call("apply_changes", agent).succeeds("applied earlier")
	checkout.Expect("a.txt", "new\n", "long.txt", long)
}

func TestARowKeepsItsChildrenInWorktrees(t *testing.T) {
	r, checkout := newGitRig(t)
	r.configure("tools: {fixer: {provider: codex, permission: workspace-write, worktree: true}}")
	options := provider("able")
	options.Row = "fixer"
	h := r.connect(options, r.project)
	_, offersAChoice := h.tools()["subagent"].Properties["worktree"]
	equal(r, "the model is offered a choice", offersAChoice, false)
	h.call("subagent", task("worktree", false)).fails("always works in a worktree")

	// A host of codex mcp-server has no tool for changes, so it is told the command.
	options.Compat = "codex"
	call := r.connect(options, r.project).begin(r.ctx, "codex", args{"prompt": "Work."})
	child := r.nextTurn()
	gittest.Dir{T: t, Path: child.Workspace}.Write("a.txt", "new\n")
	child.answer("Done.")
	answer := receive(r, call)
	answer.succeeds("Done.", child.Workspace, "dsh-gateway apply "+answer.threadID())
	checkout.Expect("a.txt", "old\n")
}
