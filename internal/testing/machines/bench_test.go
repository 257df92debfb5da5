package machines

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

var rounds = flag.Int("rounds", 15, "how often to run each contender")

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// slowModel takes two seconds over an answer.
func slowModel(*scripted.Request) scripted.Reply {
	thought := make(chan struct{})
	time.AfterFunc(2*time.Second, func() { close(thought) })
	return scripted.Reply{Text: "Done.", Hold: thought}
}

// BenchmarkFarChild compares a child over SSH, whose checkout is there already, with a local one.
func BenchmarkFarChild(b *testing.B) {
	for _, files := range []int{200, 2000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			near, _, server := overSSH(b, "codex", slowModel)
			for i := range files {
				near.checkout().Write(fmt.Sprintf("src/%d/%d.txt", i/50, i), strings.Repeat(fmt.Sprintln("line of file", i), 250))
			}
			near.checkout().Git("add", ".")
			near.checkout().Git("-c", "gc.auto=0", "commit", "--quiet", "-m", "Add files")
			// A warm child uses a connection that ssh's ControlMaster keeps open.
			shared := strings.Replace(server.row("codex", "", ""), "box,", "-o, ControlMaster=no, -S, "+near.Dir+"/master, box,", 1)
			master := near.Command(near.step(), "ssh", "-F", server.client, "-M", "-S", near.Dir+"/master", "box", "sh -c 'echo ready; exec cat'")
			_, err := master.StdinPipe()
			near.must(err)
			launch(near, master, "ready")
			defer func() { _, _ = master.Process.Kill(), master.Wait() }()
			near.configure("providers:\n  box: %s\n  shared: %s\n", server.row("codex", "", ""), shared)

			providers, took := []string{"codex", "box", "shared"}, map[string][]time.Duration{}
			for range *rounds + 1 {
				for _, provider := range providers {
					took[provider] = append(took[provider], timed(func() { near.do("run", "-p", provider, "Go.") }))
				}
			}
			median := func(provider string) float64 {
				return float64(slices.Sorted(slices.Values(took[provider][1:]))[*rounds/2].Milliseconds())
			}
			b.ReportMetric(median("codex"), "local-ms")
			b.ReportMetric(median("box")-median("codex"), "added-ms")
			b.ReportMetric(median("shared")-median("codex"), "added-ms-when-warm")
		})
	}
}

// BenchmarkFleet maps over thirty items for each slot. With fewer, the last
// round, in which some have nothing left to do, would count for too much.
func BenchmarkFleet(b *testing.B) {
	for _, slots := range []int{1, 10} {
		b.Run(fmt.Sprint(slots, " slots"), func(b *testing.B) { timeFleet(b, slots) })
	}
}

func timeFleet(b *testing.B, slots int) {
	each, children := 30*slots, 1.0 // The first warms up.
	f := newFleet(b, "spawn", slowModel)
	throughput := func(workers int) float64 {
		items := min(each*workers, 1000) // A run has no more agents.
		children += float64(items)
		return float64(items) / timed(func() {
			_, err := f.try(lines(items), "map", "-p", "fleet", "--concurrency", fmt.Sprint(workers*slots+1), "Describe {}")
			f.must(err)
		}).Seconds()
	}
	f.addWorker("1", slots)
	f.do("run", "-p", "fleet", "Warm up.")
	one := throughput(1)
	for _, name := range []string{"2", "3", "4"} {
		f.addWorker(name, slots)
	}
	four := throughput(4)
	b.ReportMetric(one, "children/s-on-one")
	b.ReportMetric(four, "children/s-on-four")
	b.ReportMetric(four/one, "ratio")

	// What one child asks of Temporal. The dev server lists a workflow a moment after it has closed, so this is last.
	listed, err := f.Command(f.step(), scratchtest.Temporal(b), "workflow", "list", "--address", f.address(), "--output", "jsonl").Output()
	f.must(err)
	var events, bytes float64
	workflows := decode[struct{ HistoryLength, HistorySizeBytes string }](f.machine, string(listed))
	for _, w := range workflows {
		length, _ := strconv.ParseFloat(w.HistoryLength, 64)
		size, _ := strconv.ParseFloat(w.HistorySizeBytes, 64)
		events, bytes = events+length, bytes+size
	}
	b.ReportMetric(float64(len(workflows))/children, "workflows/child")
	b.ReportMetric(events/children, "events/child")
	b.ReportMetric(bytes/children, "history-bytes/child")
}
