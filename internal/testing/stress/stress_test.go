package stress

import (
	"context"
	"database/sql"
	"flag"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var (
	kills = flag.Int("kills", 24, "how many processes the stress run kills, at least")
	seed  = flag.Uint64("seed", 1, "the seed of the stress run's choices; the timing is still the machine's")
)

// A run is one store, and all that is done to it.
type run struct {
	*world
	*ledger
	// progress paces the kills, so that a slow machine gets as much done between them.
	progress chan struct{}
	streams  uint64

	mu      sync.Mutex
	current [2]shared
}

func TestStress(t *testing.T) {
	tier.All(t)
	t.Parallel()
	r := &run{ledger: new(ledger), progress: make(chan struct{}, 1)}
	r.world = newWorld(t, r.model)
	r.must(r.WriteFile(filepath.Join(r.GatewayHome, "config.yaml"), "maxActiveSubagents: 64\nmaxProcesses: 64\n"))
	killed := map[string]int{}
	perRound := min(50, (*kills+1)/2)
	for round := 0; (round*perRound < *kills || killed[owner] == 0 || killed[runtime] == 0) && !t.Failed(); round++ {
		r.round(perRound, round%2 == 1, killed)
		t.Logf("round %d: killed %v", round+1, killed)
	}
	counts, faults := r.audit(r.deliverTheRest())
	for _, fault := range faults {
		t.Error(fault)
	}
	r.checkStore()
	t.Logf("seed %d: killed %v; %+v", *seed, killed, counts)
	for _, echo := range r.echoes {
		t.Log(echo)
	}
	if counts.Accepted == 0 {
		t.Error("no message was accepted, so nothing was shown")
	}
}

// random returns a source for one goroutine.
func (r *run) random() *rand.Rand {
	r.streams++
	return rand.New(rand.NewPCG(*seed, r.streams))
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (r *run) advance() {
	select {
	case r.progress <- struct{}{}:
	default:
	}
}

// round kills n processes while the users work. Then every process must end unaided,
// after its work or, with a blackout, after all the owners have died at once.
func (r *run) round(n int, blackout bool, killed map[string]int) {
	storm, calm := context.WithCancel(r.t.Context())
	var users sync.WaitGroup
	defer users.Wait()
	defer calm()
	for _, use := range []func(context.Context, *rand.Rand){r.useCommands, r.useCommands, r.useDoor, r.useDoor, r.stallReader} {
		random := r.random()
		users.Go(func() {
			for storm.Err() == nil {
				use(storm, random)
			}
		})
	}
	kill := func(kind string, pid int) bool {
		if syscall.Kill(pid, syscall.SIGKILL) != nil {
			return false
		}
		killed[kind]++
		return true
	}
	for random := r.random(); n > 0; {
		select {
		case <-r.progress:
		case <-time.After(patience):
			r.t.Fatal("nothing gets done")
		}
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		kind := pick(random, owner, owner, owner, runtime, runtime, runtime, door, sender, keeper)
		if pids := r.victims()[kind]; len(pids) > 0 && kill(kind, pick(random, pids...)) {
			n--
		}
	}
	calm()
	users.Wait()
	if blackout {
		for _, pid := range r.victims()[owner] {
			kill(owner, pid)
		}
	}
	r.checkAtRest()
}

func (w *world) checkAtRest() {
	w.must(w.WaitGone(w.step(), ""))
	for _, child := range w.children() {
		if child.State != seam.Settled {
			w.t.Errorf("no process runs, and child %s is shown as %s", child.ID, child.State)
		}
	}
}

// deliverTheRest resumes the children whose messages a crash held back, and
// returns every transcript.
func (r *run) deliverTheRest() map[string][]seam.Event {
	for batch := range slices.Chunk(r.children(), 4) {
		for _, child := range batch {
			if child.Mode == seam.Continuable && child.Parent == "" {
				if _, err := r.try("resume", child.ID); err != nil {
					r.t.Error(err)
				}
			}
		}
		r.must(r.WaitGone(r.step(), ""))
	}
	r.checkAtRest()
	return r.transcripts()
}

func (w *world) transcripts() map[string][]seam.Event {
	transcripts := map[string][]seam.Event{}
	for _, child := range w.children() {
		transcripts[child.ID] = ask[seam.Event](w, "logs", child.ID)
	}
	return transcripts
}

func (r *run) checkStore() {
	db, err := sql.Open("sqlite", filepath.Join(r.GatewayHome, "state.db"))
	r.must(err)
	defer func() { _ = db.Close() }()
	queries := map[string]string{
		"PRAGMA integrity_check": "ok",
		"SELECT count(*) FROM messages WHERE kind = 'message' AND state != 'taken'": "0",
		"SELECT count(*) FROM children WHERE activation != '' OR NOT published":     "0",
	}
	for _, query := range slices.Sorted(maps.Keys(queries)) {
		var got string
		if r.must(db.QueryRow(query).Scan(&got)); got != queries[query] {
			r.t.Errorf("%s gives %s, want %s", query, got, queries[query])
		}
	}
}

// model takes its time, and runs a command in some turns, so that kills and
// steers meet a turn at every stage.
func (r *run) model(request *scripted.Request) scripted.Reply {
	r.advance()
	newest, fresh := r.saw(request)
	random := rand.New(rand.NewPCG(*seed, uint64(newest)))
	switch {
	case request.Said(scripted.User, floodCue):
		return scripted.Say(flood)
	case fresh && random.IntN(3) == 0:
		return scripted.Do(scripted.Shell("sleep 0.1"))
	}
	release := make(chan struct{})
	time.AfterFunc(time.Duration(random.IntN(200))*time.Millisecond, func() { close(release) })
	return scripted.Reply{Text: "Noted.", Hold: release}
}
