package seam

import (
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func TestAnAgentCannotShedItsRestrictionsByDelegatingElsewhere(t *testing.T) {
	r := newRig(t, obedient)
	gittest.Dir{T: t, Path: r.workspace}.Write(".claude/settings.json", `{"permissions": {"deny": ["Read(./private.txt)"]}}`)
	opens, elsewhere := r.recordOpens(), Request{Workspace: r.dir("elsewhere"), Mode: Continuable}
	held := func() bool {
		restrictions, err := rules.Read(<-opens)
		r.must(err)
		return restrictions.Forbids(rules.Denials, filepath.Join(r.workspace, "private.txt"), false) != ""
	}
	r.start(r.Caller, elsewhere)
	expect.Equal(t, "a person's child", held(), false)
	r.start(r.service.Host("host", r.workspace), elsewhere)
	expect.Equal(t, "a host's child", held(), true)

	parent := r.start(r.Caller, Request{})
	<-opens
	child := r.start(r.as(parent), elsewhere)
	expect.Equal(t, "a child's child", held(), true)
	elsewhere.Prompt = "work"
	grandchild := r.start(r.as(child), elsewhere)
	expect.Equal(t, "its child in turn", held(), true)
	r.result(grandchild)
	r.send(grandchild, "more", SendOptions{})
	expect.Equal(t, "that one, resumed", held(), true)
}

func TestAPathThroughAWorktreeBelongsToTheProjectThatItLeadsTo(t *testing.T) {
	tier.Default(t)
	r, _ := newTreeRig(t)
	elsewhere := r.dir("elsewhere")
	var project string
	r.settings.Project = func(dir string) Project { project = dir; return Project{} }
	live := r.get(r.start(r.Caller, inTree("hang"))).Workspace
	up, err := filepath.Rel(live, elsewhere)
	r.must(err)
	r.run(Request{Prompt: "work", Workspace: live + "/" + up})
	expect.Equal(t, "the project", project, elsewhere)
}

func TestAChatKeepsItsNoticesThroughAChangeOfSettings(t *testing.T) {
	r, _ := newAgentRig(t, obedient)
	chat, err := r.service.NewChat(t.Context(), "door", ChatOptions{Request: Request{Provider: "fake", Workspace: r.workspace, Agent: "reviewer"}})
	r.must(err)
	defer func() { r.must(chat.Close()) }()
	_, err = chat.Configure(t.Context(), ChatChange{Effort: "low"})
	r.must(err)
	r.prompt(chat, "hello")
	events, err := r.EventsBefore(chat.ID(), 0, 100)
	r.must(err)
	expect.Contains(t, asJSON(events), "is a name for claude-code")
}

func TestAForksCopyIsNotSetUpAgain(t *testing.T) {
	tier.Default(t)
	r, _ := newTreeRig(t)
	const setup = "printf once >> ran"
	r.settings.Project = func(string) Project { return Project{Setup: setup} }
	source := ""
	for _, test := range []struct{ asked, want string }{{"", "once"}, {"", "once"}, {setup, "once"}, {"printf ' more' >> ran", "once more"}} {
		result := r.run(Request{Prompt: "work", Permission: FullAccess, Worktree: true, Fork: source, Setup: test.asked, Verify: "cat ran"})
		expect.Equal(t, "what ran with "+test.asked, result.Verification.Output, test.want)
		source = result.ID
	}
}
