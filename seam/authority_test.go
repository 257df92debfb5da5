package seam

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestANarrowedChatCannotUseTheChildrenThatItCouldNoLongerStart(t *testing.T) {
	r := newRig(t, obedient)
	chat := r.chat()
	become := func(level Permission) {
		_, err := chat.Configure(t.Context(), ChatChange{Permission: level})
		r.must(err)
	}
	become(FullAccess)
	agent := r.as(chat.ID())
	start := func(request Request) string { request.Mode = Continuable; return r.start(agent, request) }
	reader, settled := start(Request{Prompt: "read"}), start(Request{Prompt: "write", Permission: WorkspaceWrite})
	running := start(Request{Permission: WorkspaceWrite})
	online := start(Request{Prompt: "fetch", Permission: WorkspaceWrite, Network: true})
	outside := start(Request{Prompt: "write", Permission: WorkspaceWrite, Workspace: t.TempDir()})
	r.result(settled)
	send := func(id string) error {
		_, err := agent.Send(t.Context(), id, Message{Text: "more"}, SendOptions{})
		return err
	}

	become(WorkspaceWrite)
	refused(t, send(online), CodeUnauthorized, "network")
	refused(t, send(outside), CodeUnauthorized, "inside your workspace")

	become(ReadOnly)
	for _, id := range []string{settled, running} {
		refused(t, send(id), CodeUnauthorized, "your permission is read-only")
		refused(t, agent.Resume(t.Context(), id), CodeUnauthorized, "your permission is read-only")
	}
	r.requireHeard(settled, "write")
	r.must(errors.Join(send(reader), agent.Stop(t.Context(), running)))

	become(WorkspaceWrite)
	r.must(send(settled))
}

func TestAChatsRuntimeIsNeverOpenedWiderThanItWillRun(t *testing.T) {
	r := newRig(t, obedient)
	var opened []Permission
	r.fake.open = func(_ context.Context, spec Spec) error { opened = append(opened, spec.Permission); return nil }
	chat := r.chat()
	r.prompt(chat, "one")
	configure := func(chat *Chat, level Permission) {
		_, err := chat.Configure(t.Context(), ChatChange{Permission: level})
		r.must(err)
	}
	resume := func(asked Permission) *Chat {
		resumed, err := r.service.ResumeChat(t.Context(), "door", chat.ID(), ChatOptions{Request: Request{Permission: asked}})
		r.must(err)
		return resumed
	}
	// Each case takes a chat with full access, and returns what is to make it read-only.
	for name, prepare := range map[string]func() (narrow func()){
		"a read-only door loads it": func() func() {
			r.must(chat.Close())
			return func() { chat = resume(ReadOnly) }
		},
		"it is narrowed after a stop": func() func() {
			r.must(r.Stop(t.Context(), chat.ID()))
			return func() { configure(chat, ReadOnly) }
		},
		"it is narrowed after its runtime was lost": func() func() {
			r.fake.turn = func(f fakeTurn) (Outcome, error) { f.accept(); return Outcome{}, errors.New("lost") }
			r.prompt(chat, "die")
			r.fake.turn = obedient
			return func() { configure(chat, ReadOnly) }
		},
		"another door widened it while it was stopped": func() func() {
			configure(chat, ReadOnly)
			r.must(r.Stop(t.Context(), chat.ID()))
			other := resume("")
			configure(other, FullAccess)
			r.must(other.Close())
			return func() {}
		},
	} {
		configure(chat, FullAccess)
		narrow := prepare()
		opened = nil
		narrow()
		if result := r.prompt(chat, "next"); result.Permission != ReadOnly || !slices.Equal(opened, []Permission{ReadOnly}) {
			t.Errorf("%s: it ran as %s, and was opened as %v", name, result.Permission, opened)
		}
	}
}

func TestARecordWithSomethingUnknownIsShownButNeverActedOn(t *testing.T) {
	for name, change := range map[string]string{
		"a field":           `'$.confined', json('true')`,
		"a request's field": `'$.request.denyPaths', json('["/"]')`,
		"a level":           `'$.permission', 'write-nothing'`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, obedient)
			settled, live := r.run(Request{Mode: Continuable, Prompt: "one"}).ID, r.start(r.Caller, Request{})
			r.execute("UPDATE children SET descriptor = json_set(descriptor, " + change + ")")
			_, err := r.Send(t.Context(), settled, Message{Text: "two"}, SendOptions{})
			refused(t, err, CodeNotResumable, "upgrade")
			if _, err := r.as(live).Start(t.Context(), withDefaults(Request{})); err == nil || !strings.Contains(err.Error(), "upgrade") {
				t.Errorf("it delegated, with the error %v", err)
			}
			if child := r.get(settled); child.Result.Output != "one" || !strings.Contains(child.Diagnostic, "upgrade") {
				t.Errorf("it is shown as %+v", child)
			}
		})
	}
}

func TestAnUnknownCapabilityIsNoObstacle(t *testing.T) {
	r := newRig(t, obedient)
	id := r.run(Request{Mode: Continuable, Prompt: "one"}).ID
	r.execute(`UPDATE children SET descriptor = json_set(descriptor, '$.capabilities.telepathy', json('true'))`)
	r.send(id, "two", SendOptions{Steer: true})
	if result := r.result(id); result.Output != "two" {
		t.Errorf("got %+v", result)
	}
}
