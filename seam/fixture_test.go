package seam

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Each directory under testdata/stores holds a store that a release wrote, and what
// that release read from it. None is ever changed.

var newFixture = flag.String("new-fixture", "", "write a store to testdata/stores/`name`")

const (
	// fixtureWorkspace exists on every machine.
	fixtureWorkspace = "/"
	fixtureReading   = "read.json"
)

func TestReleasedStoresOpenWhole(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata", "stores", *newFixture))
	}
	fixtures, _ := filepath.Glob("testdata/stores/*")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			r := newRig(t, obedient)
			home := filepath.Join(t.TempDir(), "copy")
			r.must(os.CopyFS(home, os.DirFS(fixture)))
			r.workspace = fixtureWorkspace
			r.moveTo(home)

			var then, now any
			reading, err := os.ReadFile(filepath.Join(fixture, fixtureReading))
			r.must(err)
			r.must(json.Unmarshal(reading, &then))
			r.must(json.Unmarshal(r.readEverything(), &now))
			for _, loss := range lost("", then, now) {
				t.Error(loss)
			}
			r.goOnWithFixture()
		})
	}
}

func (r *rig) goOnWithFixture() {
	t, ids, specs := r.t, r.idsByLabel(), make(chan Spec, 10)
	r.fake.open = func(_ context.Context, spec Spec) error { specs <- spec; return nil }

	if result := r.result(ids["cut"]); result.Failure != FailureCrash || result.Output != "Half of it" {
		t.Errorf("the turn that was running is %+v", result)
	}

	r.send(ids["kept"], "held", SendOptions{Key: "once"})
	r.send(ids["kept"], "new", SendOptions{})
	r.result(ids["kept"])
	if got, want := r.heard(ids["kept"]), []string{"first", "hang", "held", "new"}; !slices.Equal(got, want) {
		t.Errorf("the resumed child has heard %q, want %q", got, want)
	}
	if len(specs) == 0 {
		t.Fatal("no runtime was opened")
	}
	spec := <-specs
	if spec.Resume == nil || spec.Resume.ID != "conversation" || spec.Model != "resolved" || spec.Effort != "high" ||
		spec.Persona != "Be brief." || spec.Permission != WorkspaceWrite || spec.Filter.Allows("sh") {
		t.Errorf("it was resumed with %+v", spec)
	}

	if r.get(ids["done"]).Key != "" && r.start(r.Caller, Request{Key: "once"}) != ids["done"] {
		t.Error("a stored key has started a second child")
	}

	says(t, r.run(Request{Fork: ids["fork"], Prompt: "third"}).Output, "first", "second", "third")

	chat, err := r.service.ResumeChat(t.Context(), "door", ids["chat"], ChatOptions{})
	r.must(err)
	says(t, r.prompt(chat, "again").Output, "again")

	waited, err := r.service.Host("host", fixtureWorkspace).Wait(t.Context(), nil, WaitOptions{AllMail: true})
	r.must(err)
	says(t, fmt.Sprint(waited.Mail), ids["unread"], "For the host")
}

func writeFixture(t *testing.T, dir string) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		switch f.Text {
		case "work":
			f.emit(Event{Type: EventThought, ID: "thought", Text: "Let me look."})
			f.emit(Event{Type: EventPlan, Plan: []PlanStep{{Text: "Edit", Status: "completed"}}})
			f.emit(Event{Type: EventToolCall, ID: "call", Tool: &ToolCall{Name: "edit", Kind: GroupEdit, Input: json.RawMessage(`{"path":"a"}`)}})
			f.emit(Event{Type: EventToolResult, ID: "call", Tool: &ToolCall{Paths: []string{"a"}, Diffs: []FileDiff{{Path: "a", Hunks: "@@ -0,0 +1 @@\n+é\n"}}}})
			f.spec.Approve(f.ctx, Approval{Tool: "sh", Action: "rm a"})
			f.emit(Event{Type: EventUsage, Usage: &Usage{InputTokens: new(int64(100)), OutputTokens: new(int64(10)), CostUSD: new(0.25)}})
			return f.say(`{"done":true}`)
		case "fail":
			return Failed(FailureRateLimit, "Out of quota"), nil
		case "stream":
			_, _ = f.say("Half of it")
			return f.hang()
		}
		return obedient(f)
	})
	r.Caller = r.service.Person(fixtureWorkspace)
	r.run(Request{Label: "done", Key: "once", Prompt: "work", Schema: json.RawMessage(`{"type":"object"}`), Images: []Image{{MediaType: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}}})
	r.remove(r.run(Request{Label: "removed", Prompt: "work"}).ID, false)
	r.must(r.Archive(r.run(Request{Label: "failed", Prompt: "fail"}).ID, true))
	r.result(r.start(r.service.Host("host", fixtureWorkspace), Request{Label: "unread", Prompt: "For the host"}))

	kept := r.start(r.Caller, Request{
		Label: "kept", Prompt: "first", Mode: Continuable, Persona: "Be brief.", Effort: "high", Permission: WorkspaceWrite, ToolFilter: ToolFilter{Deny: []string{"shell"}},
	})
	r.result(kept)
	r.run(Request{Label: "fork", Fork: kept, Prompt: "second"})
	r.send(kept, "hang", SendOptions{})
	r.until(kept, func(_ *store.Tx, child *store.Child) bool { return child.Phase == store.Running })
	r.send(kept, "held", SendOptions{Key: "once"})
	r.must(r.Interrupt(t.Context(), kept))
	r.result(kept)

	chat, err := r.service.NewChat(t.Context(), "door", ChatOptions{Request: Request{Provider: "fake", Label: "chat", Workspace: fixtureWorkspace}})
	r.must(err)
	r.prompt(chat, "hello")
	r.result(r.start(r.as(chat.ID()), Request{Label: "nested", Prompt: "Below the chat"}))
	r.must(chat.Close())

	for event, err := range r.Events(t.Context(), r.start(r.Caller, Request{Label: "cut", Prompt: "stream"}), 0, true) {
		if r.must(err); event.Type == EventText {
			break
		}
	}
	reading := r.readEverything()
	r.must(r.db.Close())
	crash(r.service)
	data, err := os.ReadFile(filepath.Join(r.options.Home, store.FileName))
	r.must(err)
	r.must(os.Mkdir(dir, 0o755)) // It fails rather than replace a released one.
	r.must(os.WriteFile(filepath.Join(dir, store.FileName), data, 0o644))
	r.must(os.WriteFile(filepath.Join(dir, fixtureReading), reading, 0o644))
}

func (r *rig) idsByLabel() map[string]string {
	children, err := r.List(ScopeAll)
	r.must(err)
	ids := map[string]string{}
	for _, child := range children {
		ids[child.Label] = child.ID
	}
	return ids
}

// readEverything leaves out the child that was cut, since reading it changes it.
func (r *rig) readEverything() []byte {
	children := map[string]any{}
	for label, id := range r.idsByLabel() {
		events, err := r.EventsBefore(id, 0, 1000)
		r.must(err)
		mailbox, err := r.Mailbox(id)
		if r.must(err); label != "cut" {
			children[label] = map[string]any{"detail": r.get(id), "events": events, "mailbox": mailbox}
		}
	}
	spending, err := r.Spending(ScopeAll, time.Time{})
	r.must(err)
	children["removed"] = spending.Deleted
	reading, err := json.MarshalIndent(children, "", " ")
	r.must(err)
	return append(reading, '\n')
}

// lost says where now differs from then, except by having more fields.
func lost(path string, then, now any) (losses []string) {
	switch then := then.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range then {
			losses = append(losses, lost(path+"."+key, value, now[key])...)
		}
		return losses
	case []any:
		if now, _ := now.([]any); len(now) == len(then) {
			for i := range then {
				losses = append(losses, lost(fmt.Sprintf("%s[%d]", path, i), then[i], now[i])...)
			}
			return losses
		}
	}
	if asJSON(then) != asJSON(now) {
		return []string{fmt.Sprintf("%s was %s, and is now %s", strings.TrimPrefix(path, "."), asJSON(then), asJSON(now))}
	}
	return nil
}
