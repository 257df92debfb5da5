package bench

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A job is a command with its input.
type job struct {
	input string
	args  []string
}

// BenchmarkGrowth gives the gateway ten times the work. Even the smaller size is
// large, or the time to start would hide how the rest grows.
func BenchmarkGrowth(b *testing.B) {
	run := []string{"run", "-q", "-p", "instant"}
	for _, work := range []struct {
		name    string
		prepare func(w *world, scale int) job
	}{
		{"a prompt of 8 MB", func(_ *world, scale int) job { return job{strings.Repeat("A line.\n", scale*100_000) + question, run} }},
		{"an answer of 10 MB", func(_ *world, scale int) job { return job{fmt.Sprintf(cueStream, scale*10_000, 100, 0), run} }},
		{"a turn of 50,000 events", func(_ *world, scale int) job { return job{fmt.Sprintf(cueCalls, scale*2500), run} }},
		{"`logs` of 50,000 events", func(w *world, scale int) job {
			id := strings.TrimSpace(w.gateway("start", "-p", "instant", fmt.Sprintf(cueCalls, scale*2500)))
			w.gateway("wait", id)
			return job{args: []string{"logs", id}}
		}},
		{"`ls` of a tree of 10,000", func(w *world, scale int) job {
			var tree []store.Child
			w.fill(scale*1000, func(i int, child *store.Child) {
				if i > 0 {
					child.Parent, child.Depth = tree[(i-1)/8].ID, tree[(i-1)/8].Depth+1
				}
				tree = append(tree, *child)
			})
			return job{args: []string{"ls"}}
		}},
	} {
		var peaks [2][]memory
		contender := func(i, scale int) func() latency {
			w := newWorld(b)
			j := work.prepare(w, scale)
			return func() latency {
				p := w.launch("dsh-gateway", j.args...)
				peak := watchPeak(p.Process.Pid)
				_, err := io.WriteString(p.in, j.input)
				w.must(err)
				p.finish()
				defer func() { peaks[i] = append(peaks[i], <-peak) }()
				return since(p.began)
			}
		}
		took := inTurn(contender(0, 10), contender(1, 1))
		compare(work.name+", against a tenth: time", took[0], took[1], atMost(10))
		compare(work.name+", against a tenth: peak memory", median(peaks[0]), median(peaks[1]), atMost(10))
	}
}
