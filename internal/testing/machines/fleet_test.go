package machines

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAFailingTestIsFixedOnTheFleet(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "codex", fixer)
	w := f.addWorker("one", 1)
	f.plantFailingTest()
	f.fixAndApply("fleet")
	awaitQuiet(f.machine, w.machine)
}

func TestConformPassesOnTheFleet(t *testing.T) {
	t.Parallel()
	tier.All(t)
	f := newFleet(t, "codex", nil)
	w := f.addWorker("one", 8)
	t.Log(lastLine(f.do("conform", "-p", "fleet")))
	awaitQuiet(f.machine, w.machine)
}

func TestALargeCheckoutChangeAndTranscriptCrossTheFleet(t *testing.T) {
	t.Parallel()
	tier.All(t)
	const size = 12 << 20 // Temporal takes 2 MB at once.
	long := strings.Repeat("A line of a long report.\n", 200_000)
	f := newFleet(t, "spawn", scripted.Steps(scripted.Do(scripted.Shell("cat noise.bin noise.bin > twice.bin")), scripted.Say(long)))
	f.addWorker("one", 1)
	noise := string(random(size))
	f.checkout().Write("noise.bin", noise)
	output, err := f.try(long, "run", "--json", "-p", "fleet", writing, "-")
	f.must(err)
	result := decode[seam.Result](f.machine, output)[0]
	f.do("apply", result.ID)
	if strings.TrimSpace(result.Output) != strings.TrimSpace(long) || f.checkout().Read("twice.bin") != noise+noise {
		t.Errorf("the answer has %d bytes, want %d, or the file differs", len(result.Output), len(long))
	}
}

func TestAQueueWithNoWorkerIsRefused(t *testing.T) {
	t.Parallel()
	tier.All(t)
	f := newFleet(t, "spawn", nil)
	expect.Contains(t, f.refusal("run", "-p", "fleet", "Go."), `no worker is on the queue "agents"`)
	f.killServer()
	expect.Contains(t, f.refusal("run", "-p", "fleet", "Go."), "the Temporal server at "+f.address()+" cannot be reached")
}

func TestAWorkerDrainsAtSIGTERM(t *testing.T) {
	t.Parallel()
	tier.All(t)
	release := make(chan struct{})
	f := newFleet(t, "spawn", scripted.Steps(scripted.Reply{Text: "Done.", Hold: release}))
	w := f.addWorker("one", 2)
	id := f.start("-p", "fleet", "Work.")
	f.must(w.cmd.Process.Signal(syscall.SIGTERM))
	expect.Contains(t, f.refusal("run", "-p", "fleet", "Go."), "no worker is on the queue")
	close(release)
	expect.Equal(t, "the output", f.wait(id).Output, "Done.")
	f.must(w.cmd.Wait())
	awaitQuiet(f.machine, w.machine)
}

func TestAChildWhoseWorkerIsLostStartsAgainUnlessItCouldReachOut(t *testing.T) {
	t.Parallel()
	tier.All(t)
	var lost atomic.Bool
	f := newFleet(t, "spawn", func(r *scripted.Request) scripted.Reply {
		if lost.Load() {
			return scripted.Steps(scripted.Do(scripted.Shell("echo second >> work.txt")), scripted.Say("Done."))(r)
		}
		return scripted.Steps(scripted.Do(scripted.Shell("echo first >> work.txt")), scripted.Hang("Half"))(r)
	})
	f.useRow("spawn", "10s")
	doomed := f.addWorker("doomed", 3)
	var ids []string
	for _, option := range []string{"--label=private", "--network", "--permission=danger-full-access"} {
		ids = append(ids, f.start("-p", "fleet", writing, option, "Work."))
		f.awaitEvent(ids[len(ids)-1], func(event seam.Event) bool { return event.Type == seam.EventText })
	}
	spare := f.addWorker("spare", 3)
	lost.Store(true)
	doomed.kill()

	result := f.wait(ids[0])
	if len(result.Attempts) != 2 || result.Output != "Done." || !strings.Contains(result.Attempts[0].Diagnostic, "doomed has not been heard from") {
		t.Errorf("the result is %+v", result)
	}
	f.do("apply", ids[0])
	f.checkout().Expect("work.txt", "second\n")
	expect.Contains(t, f.wait(ids[1]).Diagnostic, "It was not started again, as it had the network.")
	expect.Contains(t, f.wait(ids[2]).Diagnostic, "It was not started again, as it had full access.")
	expect.Equal(t, "the requests on the spare worker", len(spare.Model.Requests()), 2)
	awaitQuiet(f.machine, doomed.machine, spare.machine)
}

var itemInPrompt = regexp.MustCompile(`Describe (item-\d+)`)

func lines(count int) string {
	var items strings.Builder
	for i := range count {
		fmt.Fprintf(&items, "item-%d\n", i)
	}
	return items.String()
}

func TestAMapOutlastsAKilledWorkerAndARestartedServer(t *testing.T) {
	t.Parallel()
	tier.All(t)
	const items = 200
	var asked atomic.Int64
	reached := map[int64]chan struct{}{items / 4: make(chan struct{}), items / 2: make(chan struct{})}
	f := newFleet(t, "spawn", func(r *scripted.Request) scripted.Reply {
		if mark := reached[asked.Add(1)]; mark != nil {
			close(mark)
		}
		return scripted.Say("About " + itemInPrompt.FindStringSubmatch(r.Prompt())[1])
	})
	workers := []worker{f.addWorker("one", 2), f.addWorker("two", 2), f.addWorker("three", 2)}
	var output string
	var mapping sync.WaitGroup
	ended := make(chan struct{})
	mapping.Go(func() {
		defer close(ended)
		var err error
		if output, err = f.try(lines(items), "map", "--quiet", "-p", "fleet", "--concurrency", "8", "Describe {}"); err != nil {
			t.Error(err)
		}
	})
	for _, fault := range []struct {
		at     int64
		strike func()
	}{{items / 4, workers[0].kill}, {items / 2, func() { f.killServer(); f.startServer() }}} {
		select {
		case <-reached[fault.at]:
			fault.strike()
		case <-ended:
			t.Fatalf("the map ended after %d requests", asked.Load())
		}
	}
	mapping.Wait()

	results := decode[struct{ Item, Output string }](f.machine, output)
	expect.Equal(t, "the number of results", len(results), items)
	for i, result := range results {
		expect.Equal(t, "a result", result.Item+": "+result.Output, fmt.Sprintf("item-%[1]d: About item-%[1]d", i))
	}
	expect.Equal(t, "the number of children, with the run", len(ask[[]seam.Child](f.machine, "ls", "--all")), items+1)
	awaitQuiet(f.machine, workers[0].machine, workers[1].machine, workers[2].machine)
	t.Logf("%d items took %d model requests", items, asked.Load())
}

func TestOneCommandGivesALocalFleet(t *testing.T) {
	t.Parallel()
	tier.All(t)
	m := newMachine(t, scripted.Steps(scripted.Say("Hello from the fleet.")))
	m.install("dsh-fleet")
	m.must(os.Symlink(scratchtest.Temporal(t), filepath.Join(m.Bin, "temporal")))
	f := &fleet{machine: m, port: freePort(m)}
	dev := m.Command(m.step(), "dsh-fleet", "dev", "--address", f.address())
	launch(m, dev, "is on the queue")
	f.useRow("codex", "30s")
	expect.Contains(t, m.do("run", "-p", "fleet", "Say hello."), "Hello from the fleet.")
	m.must(dev.Process.Signal(os.Interrupt))
	m.must(dev.Wait())
	expect.Contains(t, m.refusal("run", "-p", "fleet", "Say hello."), "cannot be reached")
}
