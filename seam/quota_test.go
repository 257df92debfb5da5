package seam

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// limitedUntil is out of quota before a time, and names it as retryAt.
func limitedUntil(lifts, retryAt time.Time, turns *atomic.Int32) func(fakeTurn) (Outcome, error) {
	return func(f fakeTurn) (Outcome, error) {
		turns.Add(1)
		if f.spend(10, 1); time.Now().Before(lifts) {
			return Outcome{StopReason: Errored, Failure: FailureRateLimit, Diagnostic: "Out of quota.", RetryAt: retryAt}, nil
		}
		return f.say(f.Text)
	}
}

func TestATurnWaitsForQuotaWithinItsLimit(t *testing.T) {
	const unknown = -time.Hour
	for name, test := range map[string]struct {
		lifts, retryAt time.Duration
		request        Request
		says           string
		turns          int32
	}{
		"in time":          {time.Minute, time.Minute, Request{WaitForQuota: time.Hour}, "completed [dsh-gateway] A rate limit", 2},
		"too late":         {time.Hour, time.Hour, Request{WaitForQuota: time.Minute}, "may wait only 1m0s", 1},
		"no time is given": {time.Minute, unknown, Request{WaitForQuota: time.Hour}, "did not say when", 1},
		"a slow clock":     {time.Hour, 0, Request{WaitForQuota: time.Minute}, "may wait only 1m0s", 6},
		"a timeout":        {time.Minute, time.Minute, Request{WaitForQuota: time.Hour, Timeout: time.Second}, "timeout", 1},
		"a fallback":       {time.Minute, time.Minute, Request{WaitForQuota: time.Hour, Fallback: []string{"spare"}}, "completed task", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var turns atomic.Int32
				retryAt := time.Now().Add(test.retryAt)
				if test.retryAt == unknown {
					retryAt = time.Time{}
				}
				r := newRig(t, limitedUntil(time.Now().Add(test.lifts), retryAt, &turns))
				r.withProvider("spare", &fake{capabilities: everything})
				test.request.Prompt = "task"
				result := r.run(test.request)
				says(t, strings.Join([]string{string(result.StopReason), result.Output, result.Diagnostic}, " "), test.says)
				if turns.Load() != test.turns || *result.Usage.OutputTokens != int64(test.turns) {
					t.Errorf("%d turns spent %d", turns.Load(), *result.Usage.OutputTokens)
				}
			})
		})
	}
}

func TestAChildThatWaitsForQuotaHasNoRuntimeAndCanBeStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns, open atomic.Int32
		r := newRig(t, limitedUntil(time.Now().Add(time.Hour), time.Now().Add(time.Hour), &turns))
		r.fake.open, r.fake.closed = func(context.Context, Spec) error { open.Add(1); return nil }, func(Spec) { open.Add(-1) }
		r.settings.Backends[0].SilenceTimeout = time.Second
		id := r.start(r.Caller, Request{WaitForQuota: 2 * time.Hour})
		time.Sleep(10 * time.Second)
		if child := r.get(id); child.State != Waiting || open.Load() != 0 || !strings.Contains(child.Activity, "rate limit") {
			t.Errorf("with %d runtimes it is %+v", open.Load(), child.Child)
		}
		r.must(r.Stop(t.Context(), id))
		says(t, string(r.result(id).StopReason), "aborted")
	})
}

func TestTheLatestSoundReportOfEachWindowIsKept(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		f.emit(Event{Type: EventQuota, Quota: []QuotaWindow{{Name: "5h", UsedPercent: 1}, {Name: "7d", UsedPercent: 2}}})
		f.emit(Event{Type: EventQuota, Quota: []QuotaWindow{{Name: "5h", UsedPercent: 3}, {Name: "7d", UsedPercent: math.NaN()}, {ResetsAt: time.Unix(1<<40, 0)}}})
		return f.say("Done.")
	})
	r.run(Request{})
	spending, err := r.Spending(ScopeAll, time.Time{})
	r.must(err)
	if q := spending.Quota; len(q) != 2 || q[0].UsedPercent != 3 || q[1].UsedPercent != 2 || q[0].Provider != "fake" {
		t.Errorf("got %+v", q)
	}
}
