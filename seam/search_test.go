package seam

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func (r *rig) search(by *Caller, scope Scope, filter Filter) (labels string) {
	r.t.Helper()
	children, err := by.Search(r.t.Context(), scope, filter)
	r.must(err)
	for _, child := range children {
		labels += " " + child.Label
	}
	return strings.TrimSpace(labels)
}

func TestScopeBelowAddsTheChildrenOfSubdirectories(t *testing.T) {
	r := newRig(t, obedient)
	in := func(dir string) *Caller {
		r.must(os.MkdirAll(filepath.Join(r.workspace, dir), 0o700))
		return r.service.Person(filepath.Join(r.workspace, dir))
	}
	for _, dir := range []string{"app", "app/src/é", "app-old", "app0", "apple", "a_p"} {
		r.result(r.start(in(dir), Request{Label: dir, Prompt: "done"}))
	}
	r.run(Request{Label: "sent", Prompt: "done", Workspace: "app/src"})

	for dir, want := range map[string]string{"app": "app app/src/é sent", "app/src/é": "app/src/é", "a_p": "a_p", "a*": ""} {
		expect.Equal(t, "the children of "+dir, r.search(in(dir), ScopeBelow, Filter{}), want)
	}
	expect.Equal(t, "the children of app itself", r.search(in("app"), ScopeWorkspace, Filter{}), "app")
	expect.Equal(t, "the children of /", r.search(r.service.Person("/"), ScopeBelow, Filter{}), r.search(r.Caller, ScopeAll, Filter{}))
}

func TestSearchFindsWhatWasAskedAndAnswered(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		f.emit(Event{Type: EventToolResult, ID: "1", Text: "only a tool said this"})
		switch f.Text {
		case "Fail.":
			return Failed(FailureModel, "No."), nil
		case "Shape.":
			return Outcome{StopReason: Completed, Structured: json.RawMessage(`{"bird":"egret"}`)}, nil
		case "Why?":
			return f.say(strings.Repeat("İ ", 100) + "The ΟΔΟΣ is <b>100%</b>\n\"C:\\sure\". " + strings.Repeat("x ", 100))
		}
		return obedient(f)
	})
	r.settings.Backends = append(r.settings.Backends, Backend{Name: "other", Provider: r.fake})
	talk := r.start(r.Caller, Request{Label: "talk", Prompt: "Why?", Mode: Continuable})
	r.send(talk, "A second turn", SendOptions{})
	r.result(talk)
	r.run(Request{Label: "failed", Prompt: "Fail.", Provider: "other"})
	r.run(Request{Label: "shaped", Prompt: "Shape.", Schema: json.RawMessage(`{"type":"object"}`)})
	busy := r.start(r.Caller, Request{Label: "busy", Prompt: "hang", Mode: Continuable})
	r.send(busy, "Still in the mailbox", SendOptions{})
	r.result(r.start(r.as(busy), Request{Label: "below", Prompt: "A heron"}))

	for filter, want := range map[Filter]string{
		{State: "running"}: "busy", {State: "settled"}: "talk failed shaped below", {State: "error"}: "failed", {State: "waiting"}: "",
		{Provider: "other"}: "failed", {Provider: "other", State: "completed"}: "", {Provider: "other", Text: "why"}: "",
		{Text: "WHY?"}: "talk", {Text: "second turn"}: "talk", {Text: "οδος"}: "talk", {Text: "<b>100%</b>\n\"c:\\sure\""}: "talk",
		{Text: "egret"}: "shaped", {Text: "mailbox"}: "busy", {Text: "shaped"}: "shaped", {Text: "heron"}: "below",
		{Text: "%"}: "talk", {Text: "_"}: "", {Text: "W.y"}: "", {Text: "' OR 1=1 --"}: "", {Text: "\x00"}: "", {Text: "\xff"}: "",
		{Text: "only a tool"}: "", {Text: "stopReason"}: "",
	} {
		expect.Equal(t, asJSON(filter), r.search(r.Caller, ScopeAll, filter), want)
	}
	expect.Equal(t, "what a child finds", r.search(r.as(busy), ScopeAll, Filter{Text: "e"}), "below")

	found, err := r.Search(t.Context(), ScopeAll, Filter{Text: "οδος"})
	r.must(err)
	expect.Contains(t, found[0].Match, "…İ İ", `The ΟΔΟΣ is <b>100%</b> "C:\sure".`)

	_, err = r.Search(t.Context(), ScopeAll, Filter{State: "done"})
	refused(t, err, CodeInvalidRequest, "running, waiting, settled, completed")
	ended, end := context.WithCancel(t.Context())
	end()
	_, err = r.Search(ended, ScopeAll, Filter{Text: "why"})
	expect.Equal(t, "a search ends with its context", errors.Is(err, context.Canceled), true)
}
