package seam

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func (r *rig) chat() *Chat {
	r.t.Helper()
	chat, err := r.service.NewChat(r.t.Context(), "door", ChatOptions{Request: Request{Provider: "fake", Workspace: r.workspace}})
	r.must(err)
	return chat
}

func (r *rig) prompt(chat *Chat, text string) Result {
	r.t.Helper()
	result, err := chat.Prompt(r.t.Context(), Message{Text: text}, nil)
	r.must(err)
	return result
}

// recordOpens returns the specs that the provider is opened with.
func (r *rig) recordOpens() <-chan Spec {
	opens := make(chan Spec, 10)
	r.fake.open = func(_ context.Context, spec Spec) error {
		if spec.Model == "unknown" {
			return errors.New("no such model")
		}
		opens <- spec
		return nil
	}
	return opens
}

func TestChatKeepsItsRuntimeAndSurvivesARestart(t *testing.T) {
	r := newRig(t, obedient)
	opens := r.recordOpens()
	chat := r.chat()
	ctx, cancel := context.WithCancel(t.Context())
	r.fake.turn = func(f fakeTurn) (Outcome, error) { _, _ = f.say("partial"); return f.hang() }
	if result, err := chat.Prompt(ctx, Message{Text: "one"}, func(Event) { cancel() }); err != nil || result.StopReason != Aborted || result.Output != "partial" {
		t.Errorf("got %+v, %v", result, err)
	}
	r.fake.turn = func(fakeTurn) (Outcome, error) { return Outcome{StopReason: Completed}, nil }
	if result := r.prompt(chat, "two"); result.StopReason != Completed || len(opens) != 1 {
		t.Errorf("got %+v after %d opens", result, len(opens))
	}
	if spec := <-opens; !spec.Root || spec.Instructions != "" || spec.Resume != nil {
		t.Errorf("opened with %+v", spec)
	}

	other := r.anotherService()
	_, err := other.ResumeChat(t.Context(), "door", chat.ID(), ChatOptions{})
	refused(t, err, CodeNotResumable, "open elsewhere")
	_, err = other.ResumeChat(t.Context(), "another door", chat.ID(), ChatOptions{})
	refused(t, err, CodeNotFound, chat.ID())
	r.must(chat.Close())
	if pruned, err := r.Prune(t.Context(), PruneOptions{}); err != nil || len(pruned.Deleted) != 0 {
		t.Errorf("pruned %v, %v", pruned, err)
	}
	chat, err = other.ResumeChat(t.Context(), "door", chat.ID(), ChatOptions{})
	r.must(err)
	r.prompt(chat, "three")
	r.requireHeard(chat.ID(), "one", "two", "three")
	if chats, err := other.Chats("door"); err != nil || len(chats) != 1 || chats[0].Label != "one" || (<-opens).Resume == nil {
		t.Errorf("listed %+v, %v", chats, err)
	}
}

func TestChatIsARootWhoseMailComesWithTheNextPrompt(t *testing.T) {
	r := newRig(t, obedient)
	r.settings.MaxDepth = 1
	chat := r.chat()
	r.result(r.start(r.as(chat.ID()), Request{Prompt: "found it"}))
	if said := r.prompt(chat, "Well?").Output; !strings.HasPrefix(said, "[dsh-gateway]") || !strings.HasSuffix(said, "found it\n\nWell?") {
		t.Errorf("the agent was told %q", said)
	}
	child := r.start(r.as(chat.ID()), Request{})
	r.must(r.Stop(t.Context(), chat.ID()))
	if got := r.get(child); got.Depth != 1 || got.Parent != chat.ID() || got.StopReason != Aborted {
		t.Errorf("got %+v", got)
	}
	if result := r.prompt(chat, "again"); result.StopReason != Completed {
		t.Errorf("after a stop: %+v", result)
	}
}

func TestChatSettingsChangeBetweenTurnsOrNotAtAll(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) { return f.say(string(f.spec.Permission) + " " + f.spec.Model) })
	r.recordOpens()
	chat := r.chat()
	r.prompt(chat, "one")
	_, err := chat.Configure(t.Context(), ChatChange{Permission: WorkspaceWrite, Model: "big"})
	r.must(err)
	_, err = chat.Configure(t.Context(), ChatChange{Permission: FullAccess, Model: "unknown"})
	refused(t, err, CodeStartFailed, "not changed: no such model")
	_, err = chat.Configure(t.Context(), ChatChange{Permission: "root"})
	refused(t, err, CodeInvalidRequest, "no permission")
	if said := r.prompt(chat, "two").Output; said != "workspace-write big" {
		t.Errorf("the turn ran as %q", said)
	}
	r.start(r.as(chat.ID()), Request{Permission: WorkspaceWrite})

	r.must(chat.Close())
	chat, err = r.service.ResumeChat(t.Context(), "door", chat.ID(), ChatOptions{Request: Request{Permission: ReadOnly}})
	r.must(err)
	if said := r.prompt(chat, "three").Output; !strings.HasPrefix(said, "read-only ") {
		t.Errorf("resumed at a narrower door, the turn ran as %q", said)
	}
}

type probed struct {
	*fake
	probes int
}

func (p *probed) Describe(env []string) Description {
	if p.probes == 0 {
		return Description{Kind: "fake", Unprobed: true}
	}
	return p.fake.Describe(env)
}

func (p *probed) Probe(_ context.Context, spec Spec) error {
	p.probes++
	_, err := spec.Launch([]string{"cat"})
	return err
}

func TestAChatsPermissionGoesDownAndUpAfterAResume(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) { return f.say(string(f.spec.Permission)) })
	chat := r.chat()
	r.prompt(chat, "first")
	for _, level := range []Permission{WorkspaceWrite, ReadOnly, WorkspaceWrite} {
		r.must(chat.Close())
		var err error
		chat, err = r.service.ResumeChat(t.Context(), "door", chat.ID(), ChatOptions{})
		r.must(err)
		_, err = chat.Configure(t.Context(), ChatChange{Permission: level})
		r.must(err)
		if said := r.prompt(chat, "next").Output; said != string(level) {
			t.Errorf("the turn ran as %s, want %s", said, level)
		}
	}
}

func TestProviderIsProbedOnceBeforeItsFirstStart(t *testing.T) {
	r := newRig(t, obedient)
	provider := &probed{fake: r.fake}
	r.settings.Backends[0].Provider = provider
	r.must(r.settings.Check(Request{Provider: "fake", Persona: "p"}, nil))
	r.run(Request{Prompt: "one", Persona: "p"})
	if result := r.run(Request{Prompt: "two"}); result.Permission != ReadOnly || provider.probes != 1 {
		t.Errorf("got %+v after %d probes", result, provider.probes)
	}
}

func TestARejectedLoginIsReadAgainAtTheNextTurn(t *testing.T) {
	r := newRig(t, obedient)
	opens := r.recordOpens()
	r.fake.turn = func(f fakeTurn) (Outcome, error) {
		if len(opens) == 1 && f.Text != "one" {
			return Failed(FailureAuth, "401"), nil
		}
		return obedient(f)
	}
	chat := r.chat()
	r.prompt(chat, "one")
	if result := r.prompt(chat, "two"); result.Failure != FailureAuth {
		t.Errorf("with the stale login: %+v", result)
	}
	if result := r.prompt(chat, "three"); result.Output != "three" || len(opens) != 2 {
		t.Errorf("got %+v after %d opens", result, len(opens))
	}
}
