package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 15, "how often to run each contender")

// table collects the figures, to be printed together at the end.
var table []string

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == agentArgument {
		serveAgent()
		return
	}
	dir, err := os.MkdirTemp("", "dshg-bench-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	gatewayPath = filepath.Join(dir, "dsh-gateway")
	if m.Run(); table != nil {
		fmt.Printf("\n| Measure | Figure | Against | Ratio | Goal |\n|---|---|---|---|---|\n%s\n", strings.Join(table, "\n"))
	}
}

var gatewayPath string

// build makes the program as it is released, since a test binary starts more slowly.
var build = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-o", gatewayPath, "../../../cmd/dsh-gateway")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return cmd.Run()
})

type quantity interface {
	~int64
	fmt.Stringer
}

type (
	latency int64 // nanoseconds
	memory  int64 // bytes
	rate    int64 // a second
)

func (l latency) String() string {
	if ms := float64(l) / 1e6; ms < 10 {
		return fmt.Sprintf("%.2f ms", ms)
	}
	return fmt.Sprintf("%d ms", l/1e6)
}

func (m memory) String() string {
	if m < 1e6 {
		return fmt.Sprintf("%.1f KB", float64(m)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(m)/1e6)
}

func (r rate) String() string { return fmt.Sprintf("%d/s", int64(r)) }

func since(began time.Time) latency { return latency(time.Since(began)) }

func median[Q quantity](samples []Q) Q { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// atBothSizes runs a benchmark at its usual size, and at ten times that.
func atBothSizes(b *testing.B, run func(b *testing.B, scale int)) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprint(scale, "x"), func(b *testing.B) { run(b, scale) })
	}
}

// inTurn returns the median of each contender. They alternate, so that all meet
// the same weather, and a first round that fills the caches is not counted.
func inTurn[Q quantity](contenders ...func() Q) []Q { return inTurnAt(1, contenders...) }

// inTurnAt is inTurn for work of scale times the usual size, which gets as many times fewer rounds.
func inTurnAt[Q quantity](scale int, contenders ...func() Q) (medians []Q) {
	samples := make([][]Q, len(contenders))
	for range max(*rounds/scale, 1) + 1 {
		for i, contender := range contenders {
			samples[i] = append(samples[i], contender())
		}
	}
	for _, each := range samples {
		medians = append(medians, median(each[1:]))
	}
	return medians
}

// A goal bounds a figure or a ratio.
type goal struct {
	text string
	met  func(float64) bool
}

func atMost(ratio float64) goal {
	return goal{fmt.Sprintf("at most %gx", ratio), func(got float64) bool { return got <= ratio }}
}

func atLeast(ratio float64) goal {
	return goal{fmt.Sprintf("at least %gx", ratio), func(got float64) bool { return got >= ratio }}
}

func under[Q quantity](limit Q) goal {
	return goal{"under " + limit.String(), func(got float64) bool { return got < float64(limit) }}
}

func above[Q quantity](limit Q) goal {
	return goal{"above " + limit.String(), func(got float64) bool { return got > float64(limit) }}
}

func (g goal) judge(got float64) string {
	if g.met(got) {
		return g.text
	}
	return g.text + ": **missed**"
}

func report[Q quantity](measure string, figure Q, g goal) {
	table = append(table, fmt.Sprintf("| %s | %v | | | %s |", measure, figure, g.judge(float64(figure))))
}

func compare[Q quantity](measure string, figure, against Q, g goal) {
	ratio := float64(figure) / float64(against)
	table = append(table, fmt.Sprintf("| %s | %v | %v | %.2fx | %s |", measure, figure, against, ratio, g.judge(ratio)))
}
