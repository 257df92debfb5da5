package seam

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

func (r *rig) conversation(name string) *Caller {
	return r.service.Host("host", r.workspace).In(name, "call")
}

// outstanding lists the kinds of the caller's matters.
func (r *rig) outstanding(of *Caller) string {
	r.t.Helper()
	matters, err := inner.Of(of).Outstanding()
	r.must(err)
	var kinds []string
	for _, m := range matters {
		kinds = append(kinds, m.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestMailGoesToTheConversationsThatGaveTheWork(t *testing.T) {
	r := newRig(t, obedient)
	a, b := r.conversation("codex:a"), r.conversation("codex:b")
	stands := func(when, want string) {
		t.Helper()
		if got := r.outstanding(a) + "|" + r.outstanding(b); got != want {
			t.Errorf("%s: got %q, want %q", when, got, want)
		}
	}
	reads := func(by *Caller, id string) {
		t.Helper()
		_, err := by.Wait(t.Context(), []string{id}, WaitOptions{AllMail: true})
		r.must(err)
	}
	tells := func(by *Caller, id, text string) {
		t.Helper()
		_, err := by.Send(t.Context(), id, Message{Text: text}, SendOptions{})
		r.must(err)
	}

	id := r.start(a, Request{Prompt: "one", Mode: Continuable})
	reads(b, id)
	stands("B has read A's child by its id", "notice|")
	tells(b, id, "two")
	r.result(id)
	stands("B has resumed it", "notice|notice")
	reads(a, id)
	reads(b, id)
	stands("both have read", "|")

	tells(a, id, "hang")
	r.until(id, func(_ *store.Tx, child *store.Child) bool { return child.Phase == store.Running })
	stands("A has resumed it", "running|")
	tells(b, id, "meanwhile")
	_, err := r.as(id).Send(t.Context(), Parent, Message{Text: "Halfway."}, SendOptions{})
	r.must(err)
	r.must(r.Stop(t.Context(), id))
	stands("B has steered it", "report notice|report notice")
	says(t, r.get(id).HostConversation, "codex:a")
}

func TestAChildOfNoConversationIsHeardByAny(t *testing.T) {
	r := newRig(t, obedient)
	r.result(r.start(r.conversation(""), Request{Prompt: "one"}))
	r.result(r.start(r.conversation("codex:a"), Request{Prompt: "two"}))
	if got := r.outstanding(r.conversation("")) + "|" + r.outstanding(r.conversation("codex:a")); got != "notice|notice notice" {
		t.Errorf("got %q", got)
	}
}

func TestACallerInNoConversationKeepsItsNoticeBesideAnother(t *testing.T) {
	for _, order := range [][]string{{"", "codex:a"}, {"codex:a", ""}} {
		r := newRig(t, obedient)
		first, second := r.conversation(order[0]), r.conversation(order[1])
		id := r.start(first, Request{Mode: Continuable})
		_, err := second.Send(t.Context(), id, Message{Text: "meanwhile"}, SendOptions{})
		r.must(err)
		r.must(r.Stop(t.Context(), id))
		if got := r.outstanding(first) + "|" + r.outstanding(second); got != "notice|notice" {
			t.Errorf("%q: got %q", order, got)
		}
	}
}

func TestOnlyAParentsOwnConversationIsHandedOver(t *testing.T) {
	r := newRig(t, obedient)
	var read []string
	r.settings.Recall = func(_ context.Context, conversation, call string) ([]Event, error) {
		read = append(read, conversation+" "+call)
		return []Event{{Type: EventMessage, Text: "The word is heron, and the key foreign-secret."}}, nil
	}
	host := r.conversation("codex:a")
	receipt, err := host.Start(t.Context(), withDefaults(Request{Prompt: "Go on.", Fork: "host", Mode: Continuable}))
	r.must(err)
	result := r.result(receipt.ID)
	says(t, result.Output, "The word is heron, and the key [secret].", "Go on.")
	says(t, receipt.Notice, fmt.Sprintf("Handed 1 entries (%d bytes) of the conversation codex:a to fake", result.Handed[0].Bytes))
	r.send(receipt.ID, "more", SendOptions{})
	if later := r.result(receipt.ID); later.Handed != nil {
		t.Errorf("a later turn has %+v", later.Handed)
	}

	child := r.as(r.start(host, Request{}))
	for by, forks := range map[*Caller][]string{host: {"codex:b"}, r.conversation(""): {"codex:a"}, child: {"host", "codex:a"}, child.In("codex:a", ""): {"host"}} {
		for _, fork := range forks {
			_, err := by.Start(t.Context(), withDefaults(Request{Fork: fork}))
			refused(t, err, CodeUnauthorized, "conversation")
		}
	}
	r.run(Request{Prompt: "Go on.", Fork: "codex:b"})
	if got := strings.Join(read, ","); got != "codex:a call,codex:b " {
		t.Errorf("it read %q", got)
	}
}

func TestASharedChildCanBeReadAndNoMore(t *testing.T) {
	r := newRig(t, obedient)
	host, id := r.conversation("codex:a"), r.start(r.Caller, Request{Prompt: "mine", Mode: Continuable})
	r.result(id)
	_, err := host.Get(id)
	refused(t, err, CodeUnauthorized, "share")
	refused(t, host.Share(id, true), CodeUnauthorized, "only a person")

	r.must(r.Share(id, true))
	waited, err := host.Wait(t.Context(), []string{id}, WaitOptions{})
	r.must(err)
	says(t, waited.Results[0].Output, "mine")
	says(t, r.result(r.start(host, Request{Prompt: "Go on.", Fork: id})).Output, "mine")
	_, err = host.Send(t.Context(), id, Message{Text: "more"}, SendOptions{})
	for _, err := range []error{err, host.Resume(t.Context(), id), host.Interrupt(t.Context(), id), host.Stop(t.Context(), id)} {
		refused(t, err, CodeUnauthorized, id)
	}
	_, err = r.as(r.start(host, Request{})).Get(id)
	refused(t, err, CodeUnauthorized, "descendants")

	r.must(r.Share(id, false))
	_, err = host.Get(id)
	refused(t, err, CodeUnauthorized, "share")
}
