package inprocess

import (
	"os"
	"regexp"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// BenchmarkThousandChildren has each child read a file and answer. No answer ends
// until all have begun. The peak is the whole process's, scripted model included.
func BenchmarkThousandChildren(b *testing.B) {
	const children, limitMB = 1000, 300
	earlier, before := goleak.IgnoreCurrent(), runtime.NumGoroutine()
	for b.Loop() {
		crowd(b, children)
	}
	if err := goleak.Find(earlier); err != nil {
		b.Error(err)
	}
	peak := peakMB(b)
	b.ReportMetric(float64(runtime.NumGoroutine()-before), "goroutines-left")
	b.ReportMetric(peak, "peak-MB")
	if peak > limitMB {
		b.Errorf("the peak is %.0f MB, want at most %d", peak, limitMB)
	}
}

func crowd(b *testing.B, children int) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	var arrived atomic.Int32
	all := make(chan struct{})
	release := sync.OnceFunc(func() { close(all) })
	var model atomic.Pointer[scripted.Server]
	world, err := scratch.New(scratch.Options{Programs: scratchtest.Programs(b), Script: func(r *scripted.Request) scripted.Reply {
		model.Load().Forget()
		if r.Step() == 0 {
			return scripted.Do(scripted.Named("read", object{"path": "README.md"}))
		}
		if int(arrived.Add(1)) == children {
			release()
		}
		return scripted.Reply{Text: r.LastResult(), Hold: all}
	}})
	must(err)
	defer func() { must(world.Close()) }()
	model.Store(world.Model)
	settings := seam.Settings{MaxDepth: 1, MaxActiveSubagents: children, MaxProcesses: children, Backends: []seam.Backend{{Name: "spawn", Provider: New(Options{})}}}
	service, err := seam.Open(seam.Options{Home: world.GatewayHome, Env: world.Env, Settings: func() (seam.Settings, error) { return settings, nil }})
	must(err)
	defer func() { must(service.Close()) }()

	var running sync.WaitGroup
	for range children {
		running.Go(func() {
			defer release() // One that fails must not hold the others.
			result, err := service.Person(world.Workspace).Run(b.Context(), seam.Request{Provider: "spawn", Prompt: "Read the README."})
			if err != nil || result.StopReason != seam.Completed || result.Output != "1\t# Scratch project\n" {
				b.Errorf("a child ended with %+v, %v", result, err)
			}
		})
	}
	running.Wait()
}

// peakMB returns the most memory that has been resident.
func peakMB(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		b.Fatalf("the peak cannot be read: %v", err)
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64) // It is all digits.
	return kib * 1024 / 1e6
}
