package workflow_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func fanOut(n int, call string) string {
	return fmt.Sprintf("return (await parallel(Array.from({length: %d}, (_, i) => () => %s))).filter(Boolean).length", n, call)
}

func TestAgentsQueueForSlots(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]struct {
		config, call string
		concurrency  int
	}{
		"concurrency":        {"", "agent(`<work> ${i}`)", 2},
		"maxProcesses":       {"maxProcesses: 2", "agent(`<work> ${i}`)", 8},
		"maxActiveSubagents": {"maxActiveSubagents: 2", "gateway.agent(`<work> ${i}`)", 8},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.configure(limit.config)
			var arrived atomic.Int32
			var crowded atomic.Bool
			pair := make(chan struct{})
			r.on("work", func(*scripted.Request) scripted.Reply {
				live, _ := r.me.Search(r.ctx, seam.ScopeAll, seam.Filter{State: string(seam.Running)})
				if len(live) > 3 { // One is the run, which takes no slot.
					crowded.Store(true)
				}
				if arrived.Add(1) == 2 {
					close(pair)
				}
				return scripted.Reply{Text: "done", Hold: pair}
			})
			fan := job(fanOut(8, limit.call))
			fan.Concurrency = limit.concurrency
			r.returned(r.wait(r.start(reads, fan).ID), "8", 8, 0, 0)
			expect.Equal(t, "more than two at once", crowded.Load(), false)
		})
	}
}

// outOfQuota is a limit that the built-in agent does not wait out by itself.
var outOfQuota = scripted.Reply{Status: 429, Code: "insufficient_quota", Text: "The quota is used up."}

func TestARateLimitPausesTheQueue(t *testing.T) {
	tier.All(t)
	r := newRig(t)
	var lifted atomic.Bool
	var refused atomic.Int32
	r.on("work", func(*scripted.Request) scripted.Reply {
		if lifted.Load() {
			return scripted.Say("done")
		}
		refused.Add(1)
		return outOfQuota
	})
	fan := job(fanOut(200, "agent(`<work> ${i}`)"))
	fan.Concurrency = 4
	run := r.start(reads, fan)
	r.noted(run, "spawn is at its rate limit")
	lifted.Store(true)
	r.returned(r.wait(run.ID), "200", 200, 0, 0)
	if refused.Load() > 50 {
		t.Errorf("%d requests were made at the limit", refused.Load())
	}
}

func TestALongRateLimitEndsTheRunAndTheWorkSoFarIsCarriedOn(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]string{"by a fork": "agent('<work>')", "by a follow-up": "(await gateway.agent('<work>')).value"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var lifted atomic.Bool
			r.on("work", func(request *scripted.Request) scripted.Reply {
				switch {
				case request.Step() == 0:
					return scripted.Do(scripted.Shell("echo >> acts"))
				case !lifted.Load():
					return outOfQuota
				}
				return scripted.Say(request.Prompt())
			})
			first := r.run(seam.Request{Permission: seam.WorkspaceWrite, WaitForQuota: time.Millisecond}, "await agent('<before>'); return "+call)
			r.failed(first, seam.FailureRateLimit, "spawn is at its rate limit", "1ms")
			expect.Equal(t, "its agents", *first.Agents, seam.AgentCounts{Started: 2})

			lifted.Store(true)
			second := r.resume(first.ID, unchanged)
			expect.Contains(t, second.Output, "Go on with the task")
			expect.Equal(t, "then", *second.Agents, seam.AgentCounts{Started: 1, Reused: 1})
			acts, _ := os.ReadFile(r.Path("acts"))
			expect.Equal(t, "how often it acted", len(acts), 1)
		})
	}
}

func TestARateLimitFallsBack(t *testing.T) {
	r := newRig(t)
	r.configure("providers:\n  spare: {kind: spawn, model: spare-model}\n")
	r.on("work", func(request *scripted.Request) scripted.Reply {
		if request.Model != "spare-model" {
			return outOfQuota
		}
		return scripted.Say("done")
	})
	r.returned(r.run(seam.Request{Fallback: []string{"spare"}}, "return [(await gateway.agent('<work>')).backend, await agent('<work>', {backend: 'spare'})]"), `["spare", "done"]`, 2, 0, 0)
}
