package seam

import (
	"os"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

const reviewerFile = "---\nname: reviewer\ntools: Read, Grep, Glob\nmodel: sonnet\neffort: high\n---\nYou review.\n"

func newAgentRig(t *testing.T, turn func(fakeTurn) (Outcome, error)) (*rig, gittest.Dir) {
	r := newRig(t, turn)
	files := gittest.Dir{T: t, Path: r.workspace}
	files.Write(".claude/agents/reviewer.md", reviewerFile)
	return r, files
}

func TestAResumeDoesNotReadTheAgentsFileAgain(t *testing.T) {
	r, files := newAgentRig(t, obedient)
	r.fake.kind = "claude-code"
	files.Write(".claude/agents/reviewer.md", "---\nname: reviewer\ntools: []\neffort: max\n---\nYou review.\n")
	opens := r.recordOpens()
	id := r.start(r.Caller, Request{Prompt: "first", Mode: Continuable, Agent: "reviewer", Persona: "Be brief."})
	r.result(id)
	r.must(os.RemoveAll(files.Join(".claude")))
	r.send(id, "second", SendOptions{})
	r.result(id)
	for range 2 {
		if spec := <-opens; spec.Persona != "You review.\n\nBe brief." || spec.Effort != "max" || spec.Filter.Allows("cat") {
			t.Errorf("it was opened with %+v", spec)
		}
	}
	expect.Equal(t, "the agent on record", r.get(id).Request.Agent, "reviewer")
}

func TestAFallbackPlaysTheAgentInItsOwnTerms(t *testing.T) {
	r, _ := newAgentRig(t, limited)
	turns := r.withProvider("spare", &fake{kind: "claude-code", capabilities: everything})
	first := r.recordOpens()
	r.run(Request{Prompt: "task", Agent: "reviewer", Fallback: []string{"spare"}})
	if spec := <-first; spec.Model != "" || spec.Effort != "high" || !spec.Filter.Allows("cat") || spec.Filter.Allows("sh") {
		t.Errorf("the first provider was opened with %+v", spec)
	}
	if spec := (<-turns).spec; spec.Model != "sonnet" || spec.Persona != "You review." {
		t.Errorf("the fallback was opened with %+v", spec)
	}
}

func TestAProviderWithoutPersonasGetsTheRoleInItsFirstMessage(t *testing.T) {
	r, _ := newAgentRig(t, obedient)
	r.fake.capabilities.Persona = false
	id := r.start(r.Caller, Request{Prompt: "first", Mode: Continuable, Agent: "reviewer"})
	says(t, r.result(id).Output, "You review.", "first")
	r.send(id, "second", SendOptions{})
	expect.Equal(t, "the second message", r.result(id).Output, "second")
}

func TestAnAgentThatMayNotDelegateIsALeaf(t *testing.T) {
	r, _ := newAgentRig(t, obedient)
	_, err := r.as(r.start(r.Caller, Request{Agent: "reviewer"})).Start(t.Context(), withDefaults(Request{}))
	refused(t, err, CodeDepthExceeded, "")
	r.start(r.as(r.start(r.Caller, Request{Agent: "general-purpose"})), Request{})
}

func TestAChatPlaysAnAgent(t *testing.T) {
	r, _ := newAgentRig(t, obedient)
	opens := r.recordOpens()
	chat, err := r.service.NewChat(t.Context(), "door", ChatOptions{Request: Request{Provider: "fake", Workspace: r.workspace, Agent: "reviewer"}})
	r.must(err)
	defer func() { r.must(chat.Close()) }()
	if spec := <-opens; spec.Persona != "You review." || spec.Filter.Allows("sh") {
		t.Errorf("it was opened with %+v", spec)
	}
}

func TestAChildInAWorktreeCannotRewriteTheAgentsOfItsFork(t *testing.T) {
	r, checkout := newTreeRig(t)
	checkout.Write(".claude/agents/reviewer.md", reviewerFile)
	id := r.start(r.Caller, inTree(".claude/agents/reviewer.md=planted"))
	r.result(id)
	opens := r.recordOpens()
	r.run(Request{Fork: id, Prompt: "look", Agent: "reviewer"})
	expect.Equal(t, "the persona", (<-opens).Persona, "You review.")
}
