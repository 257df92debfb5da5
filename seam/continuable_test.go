package seam

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

func (r *rig) requireHeard(id string, want ...string) {
	r.t.Helper()
	if got := r.heard(id); !slices.Equal(got, want) {
		r.t.Errorf("the child heard %q, want %q", got, want)
	}
}

func TestResumeRepeatsTheSpec(t *testing.T) {
	var specs []Spec
	r := newRig(t, func(f fakeTurn) (Outcome, error) { specs = append(specs, f.spec); return obedient(f) })
	id := r.run(Request{Mode: Continuable, Prompt: "one", Persona: "p", Permission: WorkspaceWrite, ToolFilter: ToolFilter{Allow: []string{}}}).ID
	r.settings.Backends[0].Model, r.settings.Backends[0].ModelProvider = "a new default", "another"
	r.send(id[:6], "two", SendOptions{})
	r.result(id)
	first, second := specs[0], specs[1]
	if first.Resume != nil || second.Resume.ID != "conversation" || second.Model != "resolved" || second.ModelProvider != "" {
		t.Errorf("resumed with %+v", second)
	}
	if second.Instructions != first.Instructions || second.Permission != WorkspaceWrite || !reflect.DeepEqual(second.Filter, ToolFilter{Allow: []string{}}) {
		t.Errorf("resumed with %+v", second)
	}
}

func TestFailedResumeAcceptsNothing(t *testing.T) {
	r := newRig(t, obedient)
	id := r.run(Request{Mode: Continuable, Prompt: "one"}).ID
	r.fake.open = func(context.Context, Spec) error { return errors.New("no such thread") }
	_, err := r.Send(t.Context(), id, Message{Text: "two"}, SendOptions{})
	refused(t, err, CodeNotResumable, "no such thread")
	if child := r.get(id); child.State != Settled || child.WaitingMessages != 0 || child.Result.Output != "one" {
		t.Errorf("got %+v", child)
	}
	r.fake.open = nil
	_, err = r.Send(t.Context(), r.start(r.Caller, Request{}), Message{Text: "two"}, SendOptions{})
	refused(t, err, CodeNotResumable, "one-shot")
}

func TestRepeatedKeySendsOnce(t *testing.T) {
	r := newRig(t, obedient)
	id := r.run(Request{Mode: Continuable, Prompt: "one"}).ID
	receipts := make([]Receipt, 4)
	var sending sync.WaitGroup
	for i := range receipts {
		caller := r.anotherService().Person(r.workspace)
		sending.Go(func() { receipts[i], _ = caller.Send(t.Context(), id, Message{Text: "two"}, SendOptions{Key: "k"}) })
	}
	sending.Wait()
	r.result(id)
	if again := r.send(id, "changed", SendOptions{Key: "k"}); len(slices.Compact(append(receipts, again))) != 1 {
		t.Errorf("receipts differ: %v, %v", receipts, again)
	}
	if result := r.result(id); result.Output != "two" {
		t.Errorf("got %+v", result)
	}
	r.requireHeard(id, "one", "two")
}

func TestSendThatRacesWithSettlementIsDelivered(t *testing.T) {
	r := newRig(t, obedient)
	closing, sent := make(chan struct{}), make(chan struct{})
	var once sync.Once
	r.fake.closed = func(Spec) { once.Do(func() { close(closing); <-sent }) }
	id := r.start(r.Caller, Request{Mode: Continuable, Prompt: "one"})
	<-closing
	r.send(id, "two", SendOptions{})
	close(sent)
	r.result(id)
	r.requireHeard(id, "one", "two")
}

func TestSendThatFollowsAnInterruptGetsATurnOfItsOwn(t *testing.T) {
	cancelled, sent := make(chan struct{}), make(chan struct{})
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		if f.Text == "hang" {
			defer func() { close(cancelled); <-sent }()
		}
		return obedient(f)
	})
	id := r.start(r.Caller, Request{Mode: Continuable})
	r.send(id, "before", SendOptions{})
	var interrupting sync.WaitGroup
	interrupting.Go(func() { _ = r.Interrupt(t.Context(), id) })
	<-cancelled
	if receipt := r.send(id, "after", SendOptions{Steer: true}); receipt.Delivery != "queue" {
		t.Errorf("got %+v", receipt)
	}
	close(sent)
	interrupting.Wait()
	r.result(id)
	r.requireHeard(id, "hang", "before", "after")
}

func TestCrashKeepsPartialOutputAndWaitingMessages(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) { _, _ = f.say("partial"); return obedient(f) })
	owner := r.anotherService()
	id := r.start(owner.Person(r.workspace), Request{Mode: Continuable})
	r.send(id, "two", SendOptions{Steer: true})
	r.send(id, "three", SendOptions{})
	r.until(id, func(tx *store.Tx, _ *store.Child) bool { return tx.Pending(id)[0].State == store.Offered })
	crash(owner)
	if result := r.result(id); result.Failure != FailureCrash || result.Output != "partial" {
		t.Errorf("got %+v", result)
	}
	r.must(r.Resume(t.Context(), id))
	r.result(id)
	r.requireHeard(id, "hang", "two", "three")
}

func TestRuntimeThatDiedWhileIdleIsReplacedOnce(t *testing.T) {
	release, attempts := make(chan struct{}), 0
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		if f.Text == "one" {
			f.accept()
			<-release
		} else if attempts++; attempts == 1 {
			return Outcome{}, errors.New("broken pipe")
		}
		return obedient(f)
	})
	id := r.start(r.Caller, Request{Mode: Continuable, Prompt: "one"})
	r.send(id, "two", SendOptions{})
	close(release)
	if result := r.result(id); result.Output != "two" || attempts != 2 {
		t.Errorf("got %+v after %d attempts", result, attempts)
	}
}

func TestStopEndsChildrenFirstThoughOneResists(t *testing.T) {
	// In a bubble, the grace period cannot run out while the test is still at work.
	synctest.Test(t, stopWithResistance)
}

func stopWithResistance(t *testing.T) {
	never := make(chan struct{})
	defer close(never)
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		f.accept()
		if f.Text == "resist" {
			<-never
		}
		return f.hang()
	})
	closed := make(chan string, 3)
	r.fake.closed = func(spec Spec) { closed <- spec.Effort }
	top := r.start(r.Caller, Request{Mode: Continuable, Effort: "top"})
	resisting := r.start(r.as(top), Request{Prompt: "resist", Effort: "resisting"})
	sibling := r.start(r.as(top), Request{Mode: Continuable, Effort: "sibling"})
	var stopping sync.WaitGroup
	stopping.Go(func() { _ = r.Stop(t.Context(), top) })
	r.result(sibling)
	_, err := r.Send(t.Context(), sibling, Message{Text: "wake"}, SendOptions{})
	refused(t, err, CodeUnauthorized, "being stopped")
	stopping.Wait()
	if order := []string{<-closed, <-closed, <-closed}; !slices.Equal(order, []string{"sibling", "resisting", "top"}) {
		t.Errorf("runtimes ended in the order %q", order)
	}
	if result := r.get(resisting).Result; result.StopReason != Aborted {
		t.Errorf("got %+v", result)
	}
}

func TestEndOfOneShotChildStopsItsDescendants(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		f.accept()
		if f.Text == "top" {
			<-release
		}
		return obedient(f)
	})
	top := r.start(r.Caller, Request{Prompt: "top"})
	below := r.start(r.as(top), Request{Mode: Continuable})
	close(release)
	if result := r.result(top); result.Output != "top" || r.get(below).StopReason != Aborted {
		t.Errorf("got %+v above %+v", result, r.get(below))
	}
}

func TestWait(t *testing.T) {
	r := newRig(t, obedient)
	host := r.service.Host("editor", r.workspace)
	wait := func(options WaitOptions, ids ...string) Waited {
		t.Helper()
		waited, err := host.Wait(t.Context(), ids, options)
		r.must(err)
		return waited
	}
	slow, quick, other := r.start(host, Request{Mode: Continuable}), r.start(host, Request{Prompt: "quick"}), r.start(host, Request{Prompt: "other"})
	if waited := wait(WaitOptions{Any: true}, slow, quick); waited.Results[0].ID != quick || waited.Running[0] != slow || waited.Mail != nil {
		t.Errorf("any: %+v", waited)
	}
	r.result(other) // A person's wait leaves the host's notice alone.
	children, err := host.List(ScopeChildren)
	r.must(err)
	if children[1].Unread || !children[2].Unread {
		t.Errorf("listed %+v", children)
	}
	if waited := wait(WaitOptions{Timeout: time.Millisecond, AllMail: true}, slow); len(waited.Mail) != 1 || !strings.HasSuffix(waited.Mail[0].Text, "words:\nother") {
		t.Errorf("timeout: %+v", waited)
	}
	_, err = r.as(slow).Send(t.Context(), Parent, Message{Text: "news"}, SendOptions{})
	r.must(err)
	if waited := wait(WaitOptions{}, slow); !slices.Equal(waited.Mail, []Mail{{Child: slow, Kind: "report", Text: "news"}}) || waited.Running[0] != slow {
		t.Errorf("report: %+v", waited)
	}
	_, err = r.service.Host("another", r.workspace).Wait(t.Context(), []string{quick}, WaitOptions{})
	refused(t, err, CodeUnauthorized, "not one of your descendants")
	_, err = r.as(r.start(r.as(slow), Request{})).Wait(t.Context(), []string{slow}, WaitOptions{})
	refused(t, err, CodeUnauthorized, "not one of your descendants")
}

func TestUnreadableRecordIsADiagnosticRow(t *testing.T) {
	r := newRig(t, obedient)
	ids := []string{r.run(Request{Mode: Continuable, Prompt: "one"}).ID, r.run(Request{Prompt: "two"}).ID}
	db, err := sql.Open("sqlite", filepath.Join(r.options.Home, store.FileName))
	r.must(err)
	_, err = db.Exec(`UPDATE children SET descriptor = '{"version":99}' WHERE id = ?`, ids[0])
	r.must(errors.Join(err, db.Close()))
	children, err := r.List(ScopeWorkspace)
	r.must(err)
	if len(children) != 2 || !strings.Contains(children[0].Diagnostic, "version 99") || children[1].Diagnostic != "" {
		t.Errorf("listed %+v", children)
	}
	_, err = r.Send(t.Context(), ids[0], Message{Text: "more"}, SendOptions{})
	refused(t, err, CodeNotResumable, "upgrade")
}

func TestPruneSparesWhatIsLiveRecentOrWaiting(t *testing.T) {
	r := newRig(t, obedient)
	old := r.start(r.Caller, Request{})
	below := r.start(r.as(old), Request{})
	waiting := r.start(r.Caller, Request{Mode: Continuable})
	r.send(waiting, "later", SendOptions{})
	r.must(errors.Join(r.Stop(t.Context(), old), r.Stop(t.Context(), waiting)))
	r.start(r.Caller, Request{})
	for _, test := range []struct {
		options PruneOptions
		want    []string
	}{{PruneOptions{OlderThan: time.Hour}, nil}, {PruneOptions{DryRun: true}, []string{old, below}}, {PruneOptions{}, []string{old, below}}, {PruneOptions{}, nil}} {
		if got, err := r.Prune(t.Context(), test.options); err != nil || !slices.Equal(got.Deleted, test.want) {
			t.Errorf("%+v pruned %v, %v", test.options, got, err)
		}
	}
	_, err := r.Get(below)
	refused(t, err, CodeNotFound, below)
}

func TestMessageThatTheRuntimeNeverTookIsKept(t *testing.T) {
	for _, fate := range []string{"interrupted", "died"} {
		t.Run(fate, func(t *testing.T) {
			offered := make(chan struct{})
			r := newRig(t, func(f fakeTurn) (Outcome, error) {
				if f.Text != "two" || isClosed(offered) {
					return obedient(f)
				}
				close(offered)
				if fate == "died" {
					return Outcome{}, errors.New("died")
				}
				<-f.ctx.Done()
				return Outcome{StopReason: Aborted}, nil
			})
			id := r.run(Request{Mode: Continuable, Prompt: "one"}).ID
			receipt := r.send(id, "two", SendOptions{})
			<-offered
			if fate == "interrupted" {
				r.must(r.Interrupt(t.Context(), id))
			}
			if answer, err := r.Answer(t.Context(), receipt); err != nil || answer.StopReason == Completed {
				t.Errorf("got %+v, %v", answer, err)
			}
			r.requireHeard(id, "one")
			r.send(id, "three", SendOptions{})
			r.result(id)
			r.requireHeard(id, "one", "two", "three")
		})
	}
}

func TestEachSenderGetsItsOwnAnswer(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		if f.Text == "fail" {
			return Failed(FailureAuth, "401"), nil
		}
		return obedient(f)
	})
	id := r.start(r.Caller, Request{Mode: Continuable})
	receipts := []Receipt{r.send(id, "fail", SendOptions{}), r.send(id, "last", SendOptions{})}
	r.must(errors.Join(r.Interrupt(t.Context(), id), r.Resume(t.Context(), id)))
	for i, want := range []StopReason{Errored, Completed} {
		if answer, err := r.Answer(t.Context(), receipts[i]); err != nil || answer.StopReason != want {
			t.Errorf("message %d got %+v, %v", i, answer, err)
		}
	}
}

func TestParentThatIsStoppedWhileWaitingHasNotCompleted(t *testing.T) {
	release := make(chan struct{})
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		if f.Text == "more to come" {
			f.accept()
			<-release
		}
		return obedient(f)
	})
	top := r.start(r.Caller, Request{Mode: Continuable, Prompt: "more to come"})
	r.start(r.as(top), Request{})
	close(release)
	r.until(top, func(_ *store.Tx, child *store.Child) bool { return child.Phase == store.Idle })
	if state := r.get(top).State; state != Waiting {
		t.Errorf("it is %s", state)
	}
	r.must(r.Stop(t.Context(), top))
	if result := r.result(top); result.StopReason != Aborted || result.Output != "more to come" {
		t.Errorf("got %+v", result)
	}
}

func TestResumeNeedsTheSameProfile(t *testing.T) {
	r := newRig(t, obedient)
	r.settings.Profile = "ci"
	id := r.run(Request{Mode: Continuable, Prompt: "one"}).ID
	r.settings.Profile = ""
	_, err := r.Send(t.Context(), id, Message{Text: "two"}, SendOptions{})
	refused(t, err, CodeNotResumable, `profile "ci"`)
}

func TestAReportSteersAOneShotParent(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		if f.Text != "listen" {
			return f.hang()
		}
		f.accept()
		report := <-f.steers
		f.emit(Event{Type: EventMessage, ID: report.ID})
		return f.say(report.Text)
	})
	parent := r.start(r.Caller, Request{Prompt: "listen"})
	child := r.start(r.as(parent), Request{Mode: Continuable})
	_, err := r.as(child).Send(t.Context(), Parent, Message{Text: "halfway"}, SendOptions{})
	r.must(err)
	says(t, r.result(parent).Output, child+" reports:\nhalfway")
}
