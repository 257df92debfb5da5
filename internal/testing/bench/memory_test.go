package bench

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func procField(pid int, file, name string) (memory, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, field, _ := strings.Cut(string(text), "\n"+name+":")
	var kilobytes memory
	_, scanErr := fmt.Sscan(field, &kilobytes)
	return kilobytes << 10, cmp.Or(err, scanErr)
}

// watchPeak gives a process's greatest resident size once it has ended. Its
// rusage would not do: that starts from the size of this process.
func watchPeak(pid int) <-chan memory {
	peak := make(chan memory, 1)
	go func() {
		for last := memory(0); ; time.Sleep(2 * time.Millisecond) {
			size, err := procField(pid, "status", "VmHWM")
			if err != nil {
				peak <- last
				return
			}
			last = size
		}
	}()
	return peak
}

// ownProcesses returns the gateway's: doors, owners and keepers, but no runtime.
func (w *world) ownProcesses() (pids []int) {
	processes, err := w.Processes()
	w.must(err)
	for _, process := range processes {
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", process.PID)); program == gatewayPath {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// ownMemory totals their proportional set size.
func (w *world) ownMemory() memory { return w.own("Pss") }

func (w *world) own(measure string) (total memory) {
	for _, pid := range w.ownProcesses() {
		size, err := procField(pid, "smaps_rollup", measure)
		w.must(err)
		total += size
	}
	return total
}

func BenchmarkMemory(b *testing.B) {
	const limit memory = 15e6
	w := newWorld(b)
	var ids []string
	for len(ids) < 8 {
		if ids = append(ids, w.hanging("codex")); len(ids) == 1 {
			report("own memory with one live Codex child", w.ownMemory(), under(memory(26.7e6)))
			report("the part of that which is not the program's file", w.own("Pss_Anon"), under(limit))
		}
	}
	report("own memory for each of eight", w.ownMemory()/8, under(limit))
	for _, id := range ids {
		w.gateway("stop", id)
	}
	w.quiet()

	door := w.launch("dsh-gateway", "acp", "-p", "instant")
	defer door.finish()
	_, prompt := door.openSession()
	// The median of a stretch, as the collector makes a saw of it.
	after := func(turns int) memory {
		var samples []memory
		for i := range turns {
			if prompt(fmt.Sprintf(cueStream, 20, 100, 0), nil); i >= turns-100 {
				samples = append(samples, w.ownMemory())
			}
		}
		return median(samples)
	}
	early := after(300)
	compare("own memory after 1,300 turns, against 300", after(1000), early, atMost(1.1))
}
