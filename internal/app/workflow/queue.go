package workflow

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// memoryPerAgent holds the largest runtime, with room for what it builds.
	memoryPerAgent = 1 << 30
	maxConcurrency = 16
	// quotaPatience is how long a provider's rate limit may last, unless the run says.
	quotaPatience = 15 * time.Minute
	longestPause  = 2 * time.Minute
)

// DefaultConcurrency is how many agents this machine has room for.
func DefaultConcurrency() int {
	room := min(maxConcurrency, 4*runtime.GOMAXPROCS(0))
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := limit(); err == nil { // A machine may have no such limit.
			room = int(min(uint64(room), bytes/memoryPerAgent))
		}
	}
	return max(room, 1)
}

// A queue holds the steps that wait for their turn, in the order of their calls.
type queue struct {
	waiting []*step
	// unsynced is set while a waiting step's record may not be on disk.
	unsynced bool
	// running counts the steps under way, and busy those of them that take one of the slots.
	running, busy, slots int
	pauses               map[string]*pause
	// strays counts the live writers of an earlier pass that this one has not asked for. It is -1 until they are counted.
	strays int
	// asking ends when no answer of the person's could be of use.
	asking context.Context
	hush   context.CancelFunc
}

// A pause is a provider's rate limit, from the first agent that met it until one gets through.
type pause struct {
	since, until time.Time
	backoff      time.Duration
}

func newQueue(ctx context.Context, concurrency int) queue {
	q := queue{slots: concurrency, pauses: map[string]*pause{}, strays: -1}
	if q.slots == 0 {
		q.slots = DefaultConcurrency()
	}
	q.asking, q.hush = context.WithCancel(ctx)
	return q
}

func (q *queue) add(s *step) {
	after, _ := slices.BinarySearchFunc(q.waiting, s.Number, func(other *step, number int) int { return other.Number - number })
	q.waiting, q.unsynced = slices.Insert(q.waiting, after, s), true
}

func (s *step) takesSlot() bool { return s.kind() != script.Ask }

func (s *step) provider() string { return cmp.Or(s.request.Provider, s.Provider) }

// isHeld reports whether a step must go on waiting. One whose child is at work already need not.
func (q *queue) isHeld(s *step) bool {
	pause := q.pauses[s.provider()]
	return s.receipt.ID == "" && (q.strays > 0 || s.takesSlot() && q.busy >= q.slots || pause != nil && time.Now().Before(pause.until))
}

// admit takes out the steps that may begin now.
func (q *queue) admit() (admitted []*step) {
	held := q.waiting[:0]
	for _, s := range q.waiting {
		if q.isHeld(s) {
			held = append(held, s)
		} else {
			admitted = append(admitted, s)
			q.count(s, 1)
		}
	}
	q.waiting = held
	return admitted
}

func (q *queue) count(s *step, change int) {
	if q.running += change; s.takesSlot() {
		q.busy += change
	}
}

// launch begins the steps that may. The journal has each of them before anything can come of it.
func (p *pass) launch() {
	q := &p.queue
	if q.strays < 0 {
		p.awaitStrays()
	}
	admitted := q.admit()
	for _, s := range admitted {
		s.Diagnostic = ""
		p.enter(s, running)
		// An agent that only reads is found by its key, and its queued record will do.
		q.unsynced = q.unsynced || s.Writer || s.kind() != script.Agent
	}
	if admitted != nil && q.unsynced {
		if err := p.Sync(); err != nil {
			for _, s := range admitted { // None of them was cut short.
				q.count(s, -1)
				p.enter(s, queued)
			}
			p.end(ending{err: err})
			return
		}
		q.unsynced = false
	}
	for _, s := range admitted {
		try := *s
		p.helpers.Go(func() {
			outcome := p.perform(try, func(receipt seam.Receipt) { p.post(func() { p.begin(s, receipt) }) })
			p.post(func() { q.count(s, -1); p.finish(s, outcome) })
		})
	}
}

// begin notes that a child has a step's work.
func (p *pass) begin(s *step, receipt seam.Receipt) {
	if !s.counted {
		s.counted = true
		p.report.Started++
	}
	if receipt.Notice != "" {
		p.say("%s", receipt.Notice)
	}
	s.Child = receipt.ID
	p.enter(s, running)
}

// awaitStrays holds back new work while an agent that an edit has replaced still writes to the workspace.
func (p *pass) awaitStrays() {
	p.queue.strays = 0
	for _, e := range p.journal.entries {
		if e.live && e.writesWorkspace() && e.wanted < p.journal.pass {
			p.say("New steps wait for %s (%s), which an earlier pass started and which still writes to the workspace. You can stop it.", e.receipt.ID, e.Label)
			p.queue.strays++
			receipt := e.receipt
			p.helpers.Go(func() {
				_, _ = p.run.Answer(p.ctx, receipt) // However it ends, it writes no more.
				p.post(func() { p.queue.strays-- })
			})
		}
	}
}

// pause queues a step again after a rate limit, and holds back all of its provider's. A
// limit that outlasts the run's patience ends the pass.
func (p *pass) pause(s *step, o outcome) {
	provider, now := s.provider(), time.Now()
	limit := p.queue.pauses[provider]
	if limit == nil {
		limit = &pause{since: now}
		p.queue.pauses[provider] = limit
	}
	if !now.Before(limit.until) { // Otherwise it began before the pause, and brings no news.
		limit.backoff = min(max(2*limit.backoff, time.Second), longestPause)
		limit.until = now.Add(limit.backoff)
	}
	if o.result.RetryAt.After(limit.until) {
		limit.until = now.Add(o.result.RetryAt.Sub(now)) // On the timer's clock, which nobody sets back.
	}
	s.Try++
	if o.acted || s.kind() == script.Send {
		s.After = o.result.ID
	}
	s.receipt, s.Diagnostic = seam.Receipt{}, "It has met a rate limit."
	p.enter(s, queued)
	p.queue.add(s)
	if patience := cmp.Or(p.Defaults.WaitForQuota, quotaPatience); limit.until.Sub(limit.since) > patience {
		outcome := seam.Failed(seam.FailureRateLimit, "%s is at its rate limit, and the run may wait only %v for quota.", provider, patience)
		outcome.RetryAt = o.result.RetryAt
		p.end(ending{Outcome: outcome})
		return
	}
	p.say("%s is at its rate limit, so its agents wait until %s.", provider, limit.until.Local().Format(time.TimeOnly))
	p.after(time.Until(limit.until), func() {})
}

// unpause is for an agent that has got through.
func (q *queue) unpause(provider string) {
	if limit := q.pauses[provider]; limit != nil && time.Now().Before(limit.until) {
		limit.since = time.Now()
	} else {
		delete(q.pauses, provider)
	}
}
