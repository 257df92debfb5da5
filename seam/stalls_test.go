package seam

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// execute runs SQL on the store as another program would. The connection stays until
// the test ends or done is called.
func (r *rig) execute(statement string) (done func()) {
	r.t.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(r.options.Home, store.FileName)+"?_pragma=busy_timeout(30000)")
	r.must(err)
	done = func() { r.must(db.Close()) }
	r.t.Cleanup(done)
	_, err = db.Exec(statement)
	r.must(err)
	return done
}

func TestAnOrderThatComesWhileAChildResumesHoldsTheMessage(t *testing.T) {
	for name, order := range map[string]func(*Caller, context.Context, string) error{"interrupt": (*Caller).Interrupt, "stop": (*Caller).Stop} {
		for _, heeds := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, heeded by the runtime: %t", name, heeds), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, obedient)
					id := r.run(Request{Mode: Continuable, Prompt: "one"}).ID
					opening := make(chan struct{})
					r.fake.open = func(ctx context.Context, _ Spec) error {
						close(opening)
						if time.Sleep(time.Second); heeds {
							return ctx.Err()
						}
						return nil
					}
					var ordering sync.WaitGroup
					var ordered error
					ordering.Go(func() { <-opening; ordered = order(r.Caller, t.Context(), id) })
					answer, err := r.Answer(t.Context(), r.send(id, "two", SendOptions{}))
					ordering.Wait()
					if child := r.get(id); err != nil || ordered != nil || answer.StopReason != Aborted || child.State != Settled || child.WaitingMessages != 1 {
						t.Errorf("got %+v, %v after the order gave %v; the child is %+v", answer, err, ordered, child)
					}
					r.requireHeard(id, "one")
					r.fake.open = nil
					r.must(r.Resume(t.Context(), id))
					r.result(id)
					r.requireHeard(id, "one", "two")
				})
			})
		}
	}
}

// The clock is synctest's, so the store is locked for minutes in no time.
func TestALockedStoreCostsNoAnswerAndHoldsUpNoReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locked := make(chan struct{})
		r := newRig(t, func(f fakeTurn) (Outcome, error) {
			if f.accept(); f.Text == "slow" {
				<-locked
				f.emit(Event{Type: EventSession, Conversation: &Conversation{ID: "this is written at once"}})
			}
			if f.ctx.Err() != nil {
				return Outcome{StopReason: Aborted}, nil
			}
			return f.say(f.Text)
		})
		r.settings.Backends[0].SilenceTimeout = 10 * time.Second
		unread := r.start(r.Caller, Request{Prompt: "quick"})
		r.until(unread, func(_ *store.Tx, child *store.Child) bool { return child.Phase == store.Settled })
		slow := r.start(r.Caller, Request{Prompt: "slow", Timeout: 20 * time.Second})
		unlock := r.execute("BEGIN IMMEDIATE")
		close(locked)

		began := time.Now()
		other := r.anotherService().Person(r.workspace)
		waited, err := other.Wait(t.Context(), []string{unread, slow}, WaitOptions{Timeout: time.Second})
		if took := time.Since(began); err != nil || len(waited.Results) != 1 || len(waited.Running) != 1 || took > 3*time.Second {
			t.Errorf("a wait of a second gave %+v, %v after %v", waited, err, took)
		}
		time.Sleep(2 * time.Minute)
		unlock()
		if result := r.result(slow); result.StopReason != Completed || result.Output != "slow" || !r.get(unread).Unread {
			t.Errorf("got %+v, beside %+v", result, r.get(unread))
		}
	})
}

func TestAStuckObserverDelaysNeitherTimeoutNorStopAndMissesNothing(t *testing.T) {
	for _, want := range []StopReason{Errored, Aborted} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(f fakeTurn) (Outcome, error) {
				_, _ = f.say("one")
				return f.hang()
			})
			chat, err := r.service.NewChat(t.Context(), "door", ChatOptions{Request: Request{Provider: "fake", Workspace: r.workspace, Timeout: time.Minute}})
			r.must(err)
			stuck, reading := make(chan struct{}), make(chan struct{})
			var seen string
			var prompting sync.WaitGroup
			prompting.Go(func() {
				_, _ = chat.Prompt(t.Context(), Message{Text: "talk"}, func(event Event) { close(stuck); <-reading; seen += event.Text })
			})
			if <-stuck; want == Aborted {
				r.must(r.Stop(t.Context(), chat.ID()))
			}
			r.until(chat.ID(), func(_ *store.Tx, child *store.Child) bool { return child.ResultSeq != 0 })
			close(reading)
			if prompting.Wait(); r.get(chat.ID()).StopReason != want || seen != "one" {
				t.Errorf("got %+v, and saw %q", r.get(chat.ID()).Result, seen)
			}
		})
	}
}

func TestAChildEndsWhenItsStoreIsDeleted(t *testing.T) {
	r := newRig(t, obedient)
	closed := make(chan Spec, 1)
	r.fake.closed = func(spec Spec) { closed <- spec }
	r.start(r.Caller, Request{})
	r.must(os.Remove(filepath.Join(r.options.Home, store.FileName)))
	<-closed
	if _, err := r.List(ScopeAll); err == nil || !strings.Contains(err.Error(), "deleted") {
		t.Errorf("a list of the deleted store gave %v", err)
	}
}

func TestWhoeverGivesUpIsNotHeldByALockedStore(t *testing.T) {
	for name, giveUp := range map[string]func(*rig, context.Context){
		"a start": func(r *rig, ctx context.Context) {
			r.fake.open = func(context.Context, Spec) error { r.execute("BEGIN IMMEDIATE"); return nil }
			if _, err := r.Start(ctx, withDefaults(Request{})); !errors.Is(err, context.DeadlineExceeded) {
				r.t.Errorf("got %v", err)
			}
		},
		"a chat": func(r *rig, ctx context.Context) {
			chat := r.chat()
			r.execute("BEGIN IMMEDIATE")
			if result, err := chat.Prompt(ctx, Message{Text: "hang"}, nil); err != nil || result.StopReason != Aborted {
				r.t.Errorf("got %+v, %v", result, err)
			}
			r.must(chat.Close())
		},
		"a service": func(r *rig, _ context.Context) {
			r.start(r.Caller, Request{})
			r.execute("BEGIN IMMEDIATE")
			r.must(r.service.Close())
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			began := time.Now()
			if giveUp(newRig(t, obedient), ctx); time.Since(began) > 40*time.Second {
				t.Errorf("%s took %v", name, time.Since(began))
			}
		})
	}
}

func TestALockedStoreNeitherBlocksReadersBehindADeadChildNorDoublesANotice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, obedient)
		parent := r.start(r.Caller, Request{Mode: Continuable})
		below := r.result(r.start(r.as(parent), Request{Prompt: "done"})).ID
		doomed := r.anotherService()
		dead := r.start(doomed.Person(r.workspace), Request{})
		unlock := r.execute("BEGIN IMMEDIATE")
		crash(doomed)
		if r.get(below).Result.Output != "done" {
			t.Error("the result was not read")
		}
		time.AfterFunc(time.Minute, unlock)
		_, err := r.as(parent).Wait(t.Context(), []string{below}, WaitOptions{})
		if r.must(err); r.get(parent).WaitingMessages != 0 || r.result(dead).Failure != FailureCrash {
			t.Errorf("the parent is %+v", r.get(parent))
		}
	})
}

func TestAPruneSucceedsBesideAReaderAndSaysWhatIsLeft(t *testing.T) {
	r := newRig(t, obedient)
	var said strings.Builder
	r.options.Progress = &said
	r.moveTo(r.options.Home)
	r.run(Request{Prompt: "done"})
	r.execute("BEGIN; SELECT count(*) FROM children")
	if pruned, err := r.Prune(t.Context(), PruneOptions{}); err != nil || len(pruned.Deleted) != 1 || !strings.Contains(said.String(), "could not be rewritten") {
		t.Errorf("got %+v, %v, and %q", pruned, err, said.String())
	}
}
