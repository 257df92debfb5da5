package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// scheduled returns how long the processes' threads have run, and how many times.
func (w *world) scheduled(pids []int) (ran latency, times rate) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // The pattern is valid.
		for _, thread := range threads {
			var running, queued, slices int64
			stat, err := os.ReadFile(thread)
			_, scanErr := fmt.Sscan(string(stat), &running, &queued, &slices)
			w.must(cmp.Or(err, scanErr))
			ran, times = ran+latency(running), times+rate(slices)
		}
	}
	return ran, times
}

func BenchmarkIdle(b *testing.B) {
	const seconds = 20
	w := newWorld(b)
	for range 8 {
		w.hanging("codex")
	}
	pids := w.ownProcesses()
	time.Sleep(seconds * time.Second) // An owner slows down by degrees.
	ranBefore, timesBefore := w.scheduled(pids)
	time.Sleep(seconds * time.Second)
	ran, times := w.scheduled(pids)
	report("own CPU time a second, with eight children that wait", (ran-ranBefore)/seconds, under(latency(10*time.Millisecond)))
	report("own wake-ups, with the same", (times-timesBefore)/seconds, under(rate(240)))
}
