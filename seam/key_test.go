package seam

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestStartsWithOneKeyMakeOneChild(t *testing.T) {
	var turns atomic.Int32
	r := newRig(t, func(f fakeTurn) (Outcome, error) { turns.Add(1); return obedient(f) })
	r.settings.MaxProcesses = 1
	receipts, failures := make([]Receipt, 6), make([]error, 6)
	var starting sync.WaitGroup
	for i := range receipts {
		caller := r.anotherService().Person(r.workspace)
		starting.Go(func() { receipts[i], failures[i] = caller.Start(t.Context(), withDefaults(Request{Key: "k"})) })
	}
	starting.Wait()
	r.must(errors.Join(failures...))
	made := slices.DeleteFunc(slices.Clone(receipts), func(receipt Receipt) bool { return receipt.Reused })
	if len(made) != 1 || slices.ContainsFunc(receipts, func(got Receipt) bool { return got.ID != made[0].ID || got.MessageID != made[0].MessageID }) {
		t.Fatalf("got %+v", receipts)
	}

	// To give up on a child that was only found does not stop it.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Run(ctx, withDefaults(Request{Key: "k"})); !errors.Is(err, context.Canceled) || r.get(made[0].ID).State != Running {
		t.Errorf("got %v, and the child is %s", err, r.get(made[0].ID).State)
	}
	r.must(r.Stop(t.Context(), made[0].ID))
	if result := r.run(Request{Key: "k", Provider: "removed", Prompt: "another task"}); result.ID != made[0].ID || result.StopReason != Aborted || turns.Load() != 1 {
		t.Errorf("got %+v after %d turns", result, turns.Load())
	}
}

func TestAKeyBelongsToItsCallerAndToAStartThatSucceeded(t *testing.T) {
	r := newRig(t, obedient)
	keyed := Request{Key: "k", Prompt: "done"}
	r.fake.open = func(context.Context, Spec) error { return errors.New("not yet") }
	_, err := r.Start(t.Context(), withDefaults(keyed))
	refused(t, err, CodeStartFailed, "not yet")
	r.fake.open = nil
	ids := map[string]bool{}
	for _, caller := range []*Caller{r.Caller, r.service.Person(t.TempDir()), r.service.Host("host", r.workspace)} {
		id := r.start(caller, keyed)
		ids[r.result(id).ID] = true
	}
	_, err = r.Prune(t.Context(), PruneOptions{})
	r.must(err)
	if ids[r.start(r.Caller, keyed)] = true; len(ids) != 4 {
		t.Errorf("there were %d children", len(ids))
	}
	_, err = r.Start(t.Context(), withDefaults(Request{Key: strings.Repeat("k", 1025)}))
	refused(t, err, CodeInvalidRequest, "1 KiB")
}

func TestStartAllLeavesAChildThatItOnlyFound(t *testing.T) {
	r := newRig(t, obedient)
	twice := withDefaults(Request{Key: "k"})
	receipts, err := r.StartAll(t.Context(), []Request{twice, twice})
	if err != nil || receipts[0].ID != receipts[1].ID {
		t.Fatalf("got %+v, %v", receipts, err)
	}
	r.fake.turn = func(fakeTurn) (Outcome, error) { return Outcome{}, errors.New("died") }
	_, err = r.StartAll(t.Context(), []Request{twice, withDefaults(Request{})})
	if refused(t, err, CodeStartFailed, "died"); r.get(receipts[0].ID).State != Running {
		t.Error("the earlier child was stopped")
	}
}
