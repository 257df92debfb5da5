package web

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/store"
	"github.com/dsh-gateway/dsh-gateway/internal/web/browsertest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A crowd is a store of copies of one real child. The newest has a long transcript.
type crowd struct {
	t      testing.TB
	world  *scratch.World
	server *Server
	db     *store.DB
	newest string
	steps  int
}

// newCrowd makes trees of four children, in twenty workspaces.
func newCrowd(t testing.TB, children int) *crowd {
	c := &crowd{t: t, world: scratchtest.New(t, scripted.Steps(scripted.Say("Done.")))}
	c.server = serve(t, c.world.GatewayHome, c.world.Env)
	_, err := c.server.options.Service.Person(c.world.Workspace).Run(t.Context(), seam.Request{Provider: "spawn", Prompt: "Begin."})
	must(t, err)
	c.db, err = store.Open(c.world.GatewayHome)
	must(t, err)
	t.Cleanup(func() { must(t, c.db.Close()) })
	must(t, c.db.Update(func(tx *store.Tx) error {
		original := tx.All()[0]
		bounds := tx.BoundingEvents(original.ID)
		for i := range children {
			child := *original
			child.ID, child.Label, child.Mode = fmt.Sprintf("%012x", i), fmt.Sprintf("Task %d of the crowd", i), string(seam.Continuable)
			child.Workspace = fmt.Sprint("/projects/number-", i/4%20)
			if i%4 == 0 {
				c.newest = child.ID
			} else {
				child.Parent, child.Depth = c.newest, 2
			}
			tx.Insert(&child)
			tx.Save(&child)
			tx.Append(child.ID, string(seam.EventStart), bounds[0].Body)
			tx.Append(child.ID, string(seam.EventEnd), bounds[1].Body)
		}
		return nil
	}))
	return c
}

const eventsInStep = 4

// write adds steps to the long transcript, all at once.
func (c *crowd) write(steps int) {
	must(c.t, c.db.Update(func(tx *store.Tx) error {
		for range steps {
			c.steps++
			id := fmt.Sprint(c.steps)
			for _, event := range [eventsInStep]seam.Event{
				{Type: seam.EventToolCall, Tool: &seam.ToolCall{Name: "shell", Title: "go test ./..."}},
				{Type: seam.EventToolResult, Text: strings.Repeat("ok  \texample/package\t0.1s\n", 20)},
				{Type: seam.EventText, Text: "Step **" + id + "**"},
				{Type: seam.EventText, Text: " is `done`."},
			} {
				event.ID, event.Time = id, time.Now()
				body, err := json.Marshal(event)
				if err != nil {
					return err
				}
				tx.Append(c.newest, string(event.Type), string(body))
			}
		}
		return nil
	}))
}

func step(n int) string { return fmt.Sprintf("Step %d is done.", n) }

func TestALongTranscriptHasNoGap(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, 400)
	// Three more events at the end make every page begin within a message.
	c.write(pageSize/eventsInStep*2 + 10)
	must(t, c.db.Update(func(tx *store.Tx) error {
		for range 3 {
			tx.Append(c.newest, string(seam.EventUsage), `{"type": "usage"}`)
		}
		return nil
	}))
	page := browsertest.Open(t, c.world, c.server.Link(), "")
	const said = ".entry-text .markdown"
	showsFrom := func(first int) {
		t.Helper()
		var want []string
		for n := first; n <= c.steps; n++ {
			want = append(want, step(n))
		}
		if got := page.Texts(said); !slices.Equal(got, want) {
			t.Errorf("got %q, want steps %d to %d", got, first, c.steps)
		}
	}

	page.Click("#row-" + c.newest)
	page.Sees(browsertest.With(said, step(c.steps)))
	if rows, entries := len(page.Texts(".row")), len(page.Texts(said)); rows > 100 || entries >= c.steps {
		t.Errorf("the document holds %d rows and %d messages, want only those near what is in sight", rows, entries)
	}
	for _, n := range []int{20, 1} {
		page.Do("", "evaluate", `document.querySelector(".transcript").scrollTop = 0`)
		page.Sees(browsertest.With(said, step(n)))
	}
	showsFrom(1)

	// A page that falls far behind starts again from the end.
	c.write(farBehind / eventsInStep)
	page.Sees(browsertest.With(said, step(c.steps)))
	showsFrom(c.steps - pageSize/eventsInStep + 1)

	page.Do(browsertest.Role("searchbox", "Filter"), "fill", "task 7 000000000007")
	page.Sees(browsertest.With(".row", "Task 7 of"))
	if got, want := page.Texts(".row .name .cell > span"), []string{"Task 4 of the crowd", "Task 7 of the crowd"}; !slices.Equal(got, want) {
		t.Errorf("the filter leaves %q, want the match below its parent", got)
	}
}

// BenchmarkCrowdedPage times the way from the printed link to the end of the long
// transcript: the tree is drawn, its first child is clicked, and that is painted.
func BenchmarkCrowdedPage(b *testing.B) {
	c := newCrowd(b, 10_000)
	c.write(50_000 / eventsInStep)
	page := browsertest.Open(b, c.world, c.server.Link(), "")
	use := fmt.Sprintf(`(async () => {
		const frame = () => new Promise(requestAnimationFrame);
		const until = async (done) => { while (!done()) await frame(); await frame(); };
		await until(() => document.querySelector("#row-%[1]s"));
		document.querySelector("#row-%[1]s").click();
		await until(() => document.querySelector(".entry:last-child")?.textContent.endsWith(%[2]q) && document.querySelector("textarea").checkVisibility());
		return document.querySelector(".totals").textContent;
	})()`, c.newest, step(c.steps))
	var took []time.Duration
	for b.Loop() {
		page.Do("", "goto", "about:blank")
		began := time.Now()
		page.Do("", "goto", c.server.Link(), map[string]string{"waitUntil": "commit"})
		page.Do("", "waitForURL", c.server.guard.origin()+c.server.guard.prefix+"/", map[string]string{"waitUntil": "commit"})
		if totals := page.Read("", "evaluate", use); totals != "10,001 children" {
			b.Fatalf("the page counts %q", totals)
		}
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(took[len(took)-1].Milliseconds()), "worst-ms")
}
