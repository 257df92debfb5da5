package bridge_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// asking has a host wait for a child, which asks to run a command and answers with the verdict.
func (r *rig) asking(command string) (*host, <-chan reply) {
	options := provider("able")
	options.Defaults.Approvals = seam.AskPerson
	h := r.connect(options, r.project)
	replies := h.begin(r.ctx, "subagent", task())
	child := r.nextTurn()
	go func() {
		child.answer(map[bool]string{true: "Allowed.", false: "Denied."}[child.Approve(r.ctx, seam.Approval{Tool: "sh", Action: command})])
	}()
	return h, replies
}

func (r *rig) approveByHand() {
	r.t.Helper()
	questions, err := r.Person(r.project).Questions()
	r.must(err)
	_, err = r.Person(r.project).Decide(questions[0].ID, true)
	r.must(err)
}

func TestTheHostsDialogDecides(t *testing.T) {
	for decision, want := range map[string]string{"allow": "Allowed.", "deny": "Denied."} {
		t.Run(decision, func(t *testing.T) {
			r := newRig(t)
			r.elicit = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				shown := request.Params.Message
				equal(r, "the dialog has the command, as text", strings.Contains(shown, "rm -r build") && !strings.Contains(shown, "\x1b"), true)
				return &mcp.ElicitResult{Action: "accept", Content: args{"decision": decision}}, nil
			}
			_, replies := r.asking("rm -r build\x1b[2K")
			receive(r, replies).succeeds(want)
		})
	}
}

func TestWithNoDecisionFromTheHostTheResultSaysHowToApprove(t *testing.T) {
	for name, answer := range map[string]*mcp.ElicitResult{
		"no dialogs": nil, "declined": {Action: "decline"}, "accepted unread": {Action: "accept"}, "too long": {Action: "accept", Content: args{"decision": "deny"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, command := newRig(t), "rm -r build"
			if answer != nil {
				r.elicit = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) { return answer, nil }
			}
			if name == "too long" {
				command = strings.Repeat("true; ", 1000) + command
			}
			h, replies := r.asking(command)
			receive(r, replies).succeeds("still running", "waits for approval", "dsh-gateway approvals", "--home "+r.home)
			h.call("list_agents", nil).succeeds("waits for approval")
			replies = h.begin(r.ctx, "wait_agent", nil) // It has been told, so this one waits.
			h.awaitProgress("waiting")
			r.approveByHand()
			receive(r, replies).succeeds("Allowed.")
		})
	}
}

func TestADialogGoesWhenItsRequestIsDecidedElsewhere(t *testing.T) {
	r, dismissed := newRig(t), make(chan struct{})
	r.elicit = func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		r.approveByHand()
		<-ctx.Done()
		close(dismissed)
		return nil, ctx.Err()
	}
	_, replies := r.asking("rm -r build")
	receive(r, replies).succeeds("Allowed.")
	receive(r, dismissed)
}

func TestADialogThatOutlastsItsCallIsShownAgain(t *testing.T) {
	r := newRig(t)
	r.elicit = func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	options := provider("able")
	options.Defaults.Approvals = seam.AskPerson
	h := r.connect(options, r.project)
	id, child := h.background()
	go child.Approve(r.ctx, seam.Approval{Tool: "sh", Action: "rm -r build"})
	for detail, err := range r.Person(r.project).Follow(r.ctx, id) {
		if r.must(err); detail.Questions > 0 {
			break
		}
	}
	for range 2 {
		h.call("wait_agent", args{"timeout_seconds": 0.05}).succeeds("wait_agent, which shows them the request")
	}
}
