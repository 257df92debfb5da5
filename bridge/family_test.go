package bridge_test

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func toolsOf(child *turn) string {
	tools := map[string]bool{}
	for _, tool := range child.Tools {
		tools[tool.Name] = true
	}
	return names(tools)
}

func TestAChildsToolsFollowItsReach(t *testing.T) {
	r := newRig(t)
	h := r.host()
	_, atCap := h.background()
	equal(r, "a continuable child at the cap", toolsOf(atCap), "send_message")
	_, oneShot := h.background("output_schema", args{"type": "object"})
	equal(r, "a one-shot child at the cap", toolsOf(oneShot), "")
	r.configure("maxDepth: 2")
	_, below := h.background()
	equal(r, "a child below the cap", toolsOf(below), controls+" subagent_claude_code subagent_codex wait_agent")
	r.use(below, "subagent_codex", task("permission", "workspace-write")).fails("UNAUTHORIZED", "your permission is read-only")
}

func TestAReportEndsTheParentsWait(t *testing.T) {
	r := newRig(t)
	h := r.host()
	replies := h.begin(r.ctx, "subagent", task())
	child := r.nextTurn()
	r.use(child, "send_message", args{"agent_id": "parent", "message": "Which branch?", "wait": true}).fails("cannot wait for your parent")
	r.use(child, "send_message", args{"agent_id": "parent", "message": "Which branch?"}).succeeds("Sent")
	id := receive(r, replies).succeeds("Which branch?", "still running").ID

	replies = h.begin(r.ctx, "send_message", args{"agent_id": id, "message": "Use main.", "wait": true})
	child.answer("Waiting to hear.")
	next := r.nextTurn()
	equal(r, "the next turn", next.message, "Use main.")
	next.answer("Done on main.")
	equal(r, "the report again", strings.Contains(receive(r, replies).succeeds("Done on main.").text, "Which branch?"), false)
}

func TestNoticesWaitForAnAbsentHost(t *testing.T) {
	r := newRig(t)
	earlier := r.host()
	id, child := earlier.background()
	earlier.hangUp()
	child.answer("While you were out.")
	r.settled(id)

	h := r.host()
	h.call("list_agents", nil).succeeds(id, "unread")
	_, own := h.background()
	own.answer("My own.")
	h.call("wait_agent", nil).succeeds("My own.", "has settled", "While you were out.")
	equal(r, "a mark after reading", strings.Contains(h.call("list_agents", nil).text, "unread"), false)
}

func TestAFollowUpResumesTheSameConversationAndPlace(t *testing.T) {
	r := newRig(t)
	earlier, elsewhere := r.host(), r.directory()
	id, child := earlier.background("cwd", elsewhere)
	child.answer("One.")
	earlier.call("wait_agent", nil).succeeds("One.")
	earlier.hangUp()

	// A door with other defaults changes nothing of an existing child.
	options := provider("able")
	options.Defaults.Permission = seam.WorkspaceWrite
	h := r.connect(options, r.project)
	h.call("send_message", args{"agent_id": id, "message": "More.", "permission": "workspace-write"}).fails("INVALID_REQUEST")
	h.call("send_message", args{"agent_id": id[:6], "message": "More."}).succeeds(id)
	resumed := r.nextTurn()
	equal(r, "resumed", resumed.Resume != nil, true)
	equal(r, "workspace", resumed.Workspace, elsewhere)
	equal(r, "permission", resumed.Permission, seam.ReadOnly)
}

func TestAgentsReachOnlyTheirOwn(t *testing.T) {
	r := newRig(t)
	h, stranger := r.host(), r.connect(provider("able"), r.directory())
	id, _ := h.background()
	_, sibling := h.background()
	r.use(sibling, "send_message", args{"agent_id": id, "message": "Hello."}).fails("UNAUTHORIZED")
	stranger.call("send_message", args{"agent_id": id, "message": "Hello."}).fails("UNAUTHORIZED")
	stranger.call("interrupt_agent", args{"agent_id": id}).fails("UNAUTHORIZED")
	stranger.call("read_result", args{"agent_id": id}).fails("UNAUTHORIZED")
	stranger.call("wait_agent", args{"agent_ids": []string{id}}).fails("UNAUTHORIZED")
	equal(r, "a stranger's listing", stranger.call("list_agents", args{"scope": "descendants"}).text, "You have no agents.")
}

func TestConnectionsShareOnePool(t *testing.T) {
	r := newRig(t)
	r.configure("maxActiveSubagents: 1")
	first, second := r.host(), r.host()
	id, child := first.background()
	second.call("subagent", task()).fails("ACTIVATION_LIMIT_REACHED")
	child.answer("Done.")
	r.settled(id)
	second.background()
}

func TestALongListingKeepsWhatNeedsAttention(t *testing.T) {
	r := newRig(t)
	h := r.host()
	running, _ := h.background()
	for range 52 {
		replies := h.begin(r.ctx, "subagent", task())
		r.nextTurn().answer("Done.")
		receive(r, replies).succeeds()
	}
	listing := h.call("list_agents", nil).succeeds(running)
	equal(r, "settled children shown", strings.Count(listing.text, "(completed)"), 50)
	equal(r, "the rest are counted", strings.Contains(listing.text, "2 older agents"), true)
}

func TestEveryResultSaysWhatIsUnread(t *testing.T) {
	r := newRig(t)
	h := r.host()
	id, child := h.background()
	child.answer("Done.")
	r.settled(id)
	h.call("subagent", task("run_in_background", true)).succeeds("Unread: agent " + id)
	h.call("read_result", args{"agent_id": "nobody"}).fails("NOT_FOUND", "Unread: agent "+id)
	equal(r, "a reminder of what is read", strings.Contains(h.call("read_result", args{"agent_id": id}).text, "[Unread"), false)
}
