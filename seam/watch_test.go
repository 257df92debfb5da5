package seam

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

func TestAWatcherKeepsUpWithAnotherProcess(t *testing.T) {
	r := newRig(t, obedient)
	old := r.run(Request{Prompt: "old", Mode: Continuable}).ID
	next, stop := iter.Pull2(r.anotherService().Person(t.TempDir()).Watch(t.Context()))
	defer stop()
	seen := map[string]Child{}
	until := func(test func() bool) (last Update) {
		for !test() {
			update, err, _ := next()
			if r.must(err); update.Whole {
				clear(seen)
			}
			for _, child := range update.Children {
				seen[child.ID] = child
			}
			last = update
		}
		return last
	}
	until(func() bool { return seen[old].State == Settled })

	// All of this one's life passes while the watcher is not looking.
	brief := r.run(Request{Prompt: "brief"}).ID
	if update := until(func() bool { return seen[brief].StopReason == Completed }); update.Whole || len(update.Children) != 1 {
		t.Errorf("one new child brought %s", asJSON(update))
	}
	r.send(old, "hang", SendOptions{})
	until(func() bool { return seen[old].State == Running })
	r.must(r.Archive(brief, true))
	until(func() bool { return seen[brief].Archived })
	_, err := r.Prune(t.Context(), PruneOptions{OlderThan: -time.Hour})
	r.must(err)
	until(func() bool { return len(seen) == 1 })

	for _, err := range r.as(old).Watch(t.Context()) {
		refused(t, err, CodeUnauthorized, "only a person")
	}
}

func TestATranscriptIsReadBackwardsAndAsSpans(t *testing.T) {
	r := newRig(t, obedient)
	id := r.run(Request{Prompt: "one", Mode: Continuable}).ID
	r.send(id, "two", SendOptions{})
	r.result(id)
	var forwards, backwards []Event
	for event, err := range r.Events(t.Context(), id, 0, false) {
		r.must(err)
		forwards = append(forwards, event)
	}
	for before := int64(0); len(backwards) < len(forwards); before = backwards[0].Seq {
		page, err := r.EventsBefore(id, before, 5)
		r.must(err)
		backwards = append(page, backwards...)
	}
	if asJSON(backwards) != asJSON(forwards) {
		t.Errorf("got %s, want %s", asJSON(backwards), asJSON(forwards))
	}

	r.send(id, "hang", SendOptions{})
	below := r.start(r.as(id), Request{})
	spans, err := r.Spans(id)
	r.must(err)
	var text strings.Builder
	for _, span := range spans {
		fmt.Fprintf(&text, "%s %t;", span.Child, span.End.After(span.Start))
	}
	if want := fmt.Sprintf("%[1]s true;%[1]s true;%[1]s false;%[2]s false;", id, below); text.String() != want {
		t.Errorf("the spans are %s, want %s", &text, want)
	}
}

func TestOnlyASettledTreeIsArchived(t *testing.T) {
	r := newRig(t, obedient)
	listed := func(scope Scope) int {
		children, err := r.List(scope)
		r.must(err)
		return len(children)
	}
	top := r.start(r.Caller, Request{Mode: Continuable})
	below := r.start(r.as(top), Request{Mode: Continuable})
	refused(t, r.Archive(top, true), CodeConflict, top+", "+below)
	r.must(r.Stop(t.Context(), top))
	refused(t, r.Archive(below, true), CodeInvalidRequest, top)
	refused(t, r.as(top).Archive(below, true), CodeUnauthorized, "only a person")
	r.must(r.Archive(top, true))
	if here, all := listed(ScopeWorkspace), listed(ScopeAll); here != 0 || all != 2 {
		t.Errorf("%d children are listed here and %d in all, want 0 and 2", here, all)
	}
	r.send(below, "back", SendOptions{})
	if r.result(below); listed(ScopeWorkspace) != 2 || r.get(below).Archived {
		t.Error("a resume left the tree archived")
	}
}

func TestAWaitingMessageIsWithdrawn(t *testing.T) {
	r := newRig(t, obedient)
	id := r.start(r.Caller, Request{Mode: Continuable})
	picture := []byte("GIF89a...")
	kept, err := r.Send(t.Context(), id, Message{Text: "kept", Images: []Image{{Data: picture}}}, SendOptions{})
	r.must(err)
	dropped, offered := r.send(id, "dropped", SendOptions{}), r.send(id, "offered", SendOptions{Steer: true})
	r.until(id, func(tx *store.Tx, _ *store.Child) bool {
		return tx.Message(id, offered.MessageID).State == store.Offered
	})

	waiting, err := r.Mailbox(id)
	r.must(err)
	says(t, asJSON(waiting), `"text":"kept","images":[{"mediaType":"image/gif"}]`, `"steer":true,"held":false,"removable":false`)
	refused(t, r.Withdraw(id, offered.MessageID), CodeConflict, "already been given")
	refused(t, r.as(id).Withdraw(id, dropped.MessageID), CodeUnauthorized, "only a person")
	r.must(r.Withdraw(id, dropped.MessageID))
	refused(t, r.Withdraw(id, dropped.MessageID), CodeNotFound, "no message")

	r.must(r.Interrupt(t.Context(), id))
	r.must(r.Resume(t.Context(), id))
	r.result(id)
	if heard, want := r.heard(id), []string{"hang", "kept", "offered"}; !slices.Equal(heard, want) {
		t.Errorf("the child heard %q, want %q", heard, want)
	}
	refused(t, r.Withdraw(id, kept.MessageID), CodeConflict, "already been given")
	if message, err := r.Message(id, kept.MessageID); err != nil || !slices.Equal(message.Images[0].Data, picture) {
		t.Errorf("got %s, %v", asJSON(message), err)
	}
}

func TestAStalledReaderDelaysNoChild(t *testing.T) {
	r := newRig(t, obedient)
	id := r.start(r.Caller, Request{Mode: Continuable})
	next, stop := iter.Pull2(r.Events(t.Context(), id, 0, true))
	defer stop()
	_, err, _ := next() // It reads no further.
	r.must(err)
	r.must(r.Interrupt(t.Context(), id))
	r.send(id, "more", SendOptions{})
	says(t, r.result(id).Output, "more")
}
