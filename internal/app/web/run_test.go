package web

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/browsertest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	runID  = "aaaaaaaaaaaa"
	agents = 1000
)

// playRun opens a run in the page, and writes what a pass of a thousand agents would, at this
// pace for each. Each agent is queued, runs and ends, and has a child.
func (c *crowd) playRun(page *browsertest.Page, pace time.Duration) {
	record := func(tx *store.Tx, event seam.Event) {
		event.Time = time.Now()
		body, _ := json.Marshal(event) // It has no raw part.
		tx.Append(runID, string(event.Type), string(body))
	}
	enter := func(tx *store.Tx, n int, state, child string) {
		step := seam.Step{ID: fmt.Sprint(n), Number: n, Kind: "agent", State: state, Label: fmt.Sprint("Agent ", n), Phase: fmt.Sprint("Phase ", n/500), Child: child}
		record(tx, seam.Event{Type: seam.EventStep, Step: &step})
	}
	write := func(change func(*store.Tx)) {
		expect.NoError(c.t, c.db.Update(context.Background(), func(tx *store.Tx) error { change(tx); return nil }))
	}
	var original store.Child
	write(func(tx *store.Tx) {
		original = *tx.All()[0]
		record(tx, seam.Event{Type: seam.EventMessage, From: "person"})
		for n := range agents {
			enter(tx, n, "queued", "")
		}
	})
	page.Sees(browsertest.With(".run", "1,000 steps"))
	for n := range agents {
		child := original
		child.ID, child.Parent, child.Depth = fmt.Sprintf("b%011x", n), runID, 2
		write(func(tx *store.Tx) { tx.Insert(&child); tx.Save(&child); enter(tx, n, "running", child.ID) })
		time.Sleep(pace)
		write(func(tx *store.Tx) { enter(tx, n, "completed", child.ID) })
	}
	page.Sees(browsertest.With(browsertest.With(".phase summary", "Phase 1"), "500 completed"))
}

func openRun(t testing.TB) (*crowd, *browsertest.Page) {
	c := newCrowd(t, 0)
	c.add(runID, c.world.Workspace, seam.Workflow)
	page := browsertest.Open(t, c.world, c.server.Link(), "")
	page.Click("#row-" + runID)
	return c, page
}

func TestARunOfAThousandAgentsIsShownWhole(t *testing.T) {
	tier.All(t)
	t.Parallel()
	c, page := openRun(t)
	c.playRun(page, 0)
	for range 2 {
		page.Sees(browsertest.With(".run .changes-summary", "120.1K tokens"))
		page.Sees(fmt.Sprint(".steps .step-state.tone-good >> nth=", agents-1))
		expect.Equal(t, "the finished steps", len(page.Texts(".steps .step-state.tone-good")), agents)
		page.Do("", "reload")
	}
}

// BenchmarkRunInThePage gives the times between the page's frames, while up to a hundred agents end each second.
func BenchmarkRunInThePage(b *testing.B) {
	for b.Loop() {
		c, page := openRun(b)
		page.Do("", "evaluate", `{ globalThis.gaps = []; let last; (function frame(now) { last && gaps.push(now - last); last = now; requestAnimationFrame(frame); })() }`)
		c.playRun(page, 10*time.Millisecond)
		var median, p99, longest float64
		_, err := fmt.Sscan(page.Read("", "evaluate", `[0.5, 0.99, 1].map((part) => gaps.toSorted((a, b) => a - b)[Math.floor(part * (gaps.length - 1))]).join(" ")`), &median, &p99, &longest)
		expect.NoError(b, err)
		b.ReportMetric(median, "ms-median-frame")
		b.ReportMetric(p99, "ms-p99-frame")
		b.ReportMetric(longest, "ms-longest-frame")
	}
	b.ReportMetric(0, "ns/op")
}
