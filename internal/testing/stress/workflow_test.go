package stress

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var workflows = flag.Int("workflows", 0, "how many workflows are killed and resumed (default 5, and 200 with scripts/test --all)")

// A shaper writes a script of random shape. Each call has a name of its own, and is given what the one before it has said.
type shaper struct {
	*rand.Rand
	calls int
}

// shape returns an async function of one argument.
func (s *shaper) shape(depth int) string {
	call := func(function, child, options string) string {
		s.calls++
		return fmt.Sprintf("%s(%s`call%d after ${JSON.stringify(x)}`, {label: 'call%[3]d'%s})", function, child, s.calls, options)
	}
	parts := func() string {
		all := make([]string, 2+s.IntN(2))
		for i := range all {
			all[i] = s.shape(depth - 1)
		}
		return "[" + strings.Join(all, ", ") + "]"
	}
	switch choice := s.IntN(4); {
	case depth == 0 && choice == 0:
		// An agent that has failed is not run again once it has had a follow-up.
		return fmt.Sprintf("async (x) => { const child = await %s; if (!child.ok) return null; x = child.value; return (await %s).value }", call("gateway.agent", "", ""), call("gateway.send", "child, ", ""))
	case depth == 0 && choice == 1:
		return "async (x) => (await " + call("gateway.agent", "", ", permission: 'read-only', continuable: false") + ").value"
	case depth == 0:
		return "(x) => " + call("agent", "", "")
	case choice == 0:
		return "async (x) => { for (const f of " + parts() + ") x = await f(x); return x }"
	case choice == 1:
		return "(x) => parallel(" + parts() + ".map((f) => () => f(x)))"
	case choice == 2:
		return "(x) => Promise.all(" + parts() + ".map(async (f) => f(x)))"
	}
	return "(x) => pipeline(" + parts() + ", (f) => f(x), (previous, _, i) => " + parts() + "[i]?.(previous) ?? previous)"
}

var callName = regexp.MustCompile(`^call\d+`)

func TestKilledWorkflowsResumeToTheSameResultAndPayForNothingTwice(t *testing.T) {
	t.Parallel()
	runs := 5
	if *workflows > 0 {
		runs = *workflows
	} else if tier.IsAll() {
		runs = 200
	}
	var mu sync.Mutex
	asked := map[string]int{}
	requests := make(chan struct{}, 1000)
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		asked[callName.FindString(r.Prompt())]++
		requests <- struct{}{}
		return scripted.Say(fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(r.Prompt()))))
	})
	// count returns how often the model has been given each call, and with reset begins anew.
	count := func(reset bool) map[string]int {
		mu.Lock()
		defer mu.Unlock()
		counts := maps.Clone(asked)
		for len(requests) > 0 {
			<-requests
		}
		if w.Model.Forget(); reset {
			clear(asked)
		}
		return counts
	}

	kills, cut, finishedAtKills := 0, 0, 0
	for i := range runs {
		s := &shaper{Rand: rand.New(rand.NewPCG(*seed, uint64(i)))}
		script := "return (" + s.shape(1+s.IntN(2)) + ")('nothing')"
		if s.IntN(2) == 0 {
			script = "export const meta = {name: 'random', description: 'd'}\n" + script
		}
		w.must(w.WriteFile("random.js", script))
		permission := []string{"read-only", "workspace-write"}[s.IntN(2)]
		start := []string{"workflow", "run", "random.js", "-p", "spawn", "--permission", permission, "--concurrency", fmt.Sprint(1 + s.IntN(6))}
		whole := ask[seam.Result](w, start...)[0]
		left := len(count(true))
		w.must(w.WaitGone(w.step(), ""))

		id := ask[seam.Receipt](w, append(start, "--detach")...)[0].ID
		finished := map[string]int{} // how often the model had been given each finished call
		for round := range 1 + s.IntN(3) {
			if round > 0 {
				ask[seam.Receipt](w, "workflow", "resume", id, "--rerun-cut", "--detach")
			}
			// The pause is no wait for anything: it moves the kill within the handling of a request.
			for range s.IntN(left/2 + 1) {
				<-requests
			}
			time.Sleep(time.Duration(s.IntN(8000)) * time.Microsecond)
			if w.killRun(s.IntN(4) == 0) {
				kills++
			}
			if output, _ := w.try("wait", id, "--json"); strings.Contains(string(output), `"failure":"crash"`) {
				cut++
			}
			w.must(w.WaitGone(w.step(), ""))
			counts := count(false)
			for _, name := range w.finishedCalls(id) {
				if _, known := finished[name]; !known {
					finished[name], left = counts[name], left-1
				}
			}
		}

		resumed := ask[seam.Result](w, "workflow", "resume", id, "--rerun-cut")[0]
		if string(resumed.Returned) != string(whole.Returned) || resumed.Agents.Reused != len(finished) {
			t.Errorf("run %d gave %s with %+v, and without a kill %s; %d calls had finished\n%s", i, resumed.Returned, resumed.Agents, whole.Returned, len(finished), script)
		}
		for name, times := range count(true) {
			if before, done := finished[name]; done && times != before {
				t.Errorf("run %d gave the model %s again, which had finished\n%s", i, name, script)
			}
		}
		finishedAtKills += len(finished)
		ask[json.RawMessage](w, "rm", "--force", id, whole.ID)
	}
	t.Logf("%d runs, %d kills, of which %d cut a pass; %d calls had finished before one", runs, kills, cut, finishedAtKills)
	if cut == 0 {
		t.Error("no kill cut a run")
	}
}

// killRun kills the owner of the world's one run, or only the process of its script.
func (w *world) killRun(onlyScript bool) (killed bool) {
	live, err := w.Processes()
	w.must(err)
	for _, p := range live {
		if isVictim(p, onlyScript) && syscall.Kill(p.PID, syscall.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}

func isVictim(p scratch.Process, onlyScript bool) bool {
	return onlyScript && p.Command == gateway+"-script" || !onlyScript && strings.Contains(p.Command, gateway+" own ")
}

// finishedCalls goes by the transcripts of the run's children, and not by its journal.
func (w *world) finishedCalls(run string) (names []string) {
	gateway, err := bridge.Open(bridge.Options{Env: w.Env})
	w.must(err)
	defer func() { w.must(gateway.Close()) }()
	me := gateway.Person(w.Workspace)
	children, err := me.List(seam.ScopeAll)
	w.must(err)
	for _, child := range children {
		if child.Parent != run {
			continue
		}
		name := ""
		for event, err := range me.Events(w.step(), child.ID, 0, false) {
			if w.must(err); event.Type == seam.EventMessage {
				name = callName.FindString(event.Text)
			} else if event.Result != nil && event.Result.StopReason == seam.Completed {
				names = append(names, name)
			}
		}
	}
	return names
}
