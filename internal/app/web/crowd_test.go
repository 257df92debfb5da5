package web

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/browsertest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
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
	expect.NoError(t, err)
	c.db, err = store.Open(c.world.GatewayHome)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, c.db.Close()) })
	expect.NoError(t, c.db.Update(context.Background(), func(tx *store.Tx) error {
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
	expect.NoError(c.t, c.db.Update(context.Background(), func(tx *store.Tx) error {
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

func TestALongListBeginsWithAPreview(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, 1000)
	// The latest write is to a child of the oldest tree.
	expect.NoError(t, c.db.Update(context.Background(), func(tx *store.Tx) error { tx.Save(tx.Child("000000000002")); return nil }))
	var updates []seam.Update
	for update, err := range c.server.person.Watch(t.Context()) {
		if expect.NoError(t, err); update.Whole {
			if len(updates) != 1 || len(update.Children) != 1001 {
				t.Fatalf("%d children came after %d updates", len(update.Children), len(updates))
			}
			break
		}
		updates = append(updates, update)
	}
	preview := updates[0].Children
	if n := len(preview); !updates[0].Preview || n > 200 || n%4 != 0 || preview[0].ID != "000000000000" || preview[n-4].ID != c.newest {
		t.Errorf("the preview is %+v, want a few whole trees, the oldest and the newest among them", updates[0])
	}
}

func TestALongTranscriptHasNoGap(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, 1000)
	// Three more events at the end make every page begin within a message.
	c.write(pageSize/eventsInStep*2 + 10)
	expect.NoError(t, c.db.Update(context.Background(), func(tx *store.Tx) error {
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
		page.Shows(said, want...)
	}

	page.Sees(browsertest.With(".totals", "1,001 children"))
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

	// The address may name a child that the preview lacks.
	page.Do("", "evaluate", `location.hash = "000000000001"`)
	page.Do("", "reload")
	page.Sees(browsertest.Role("heading", "Task 1 of the crowd"), browsertest.With(".lineage", "Task 0 of"), browsertest.With(".marker", "settled"))

	page.Do(browsertest.Role("searchbox", "Filter"), "fill", "task 7 000000000007")
	page.Shows(".row .name .cell > span", "Task 4 of the crowd", "Task 7 of the crowd") // The match, below its parent.
}

// add makes a new tree of one child, which changes the order of the workspaces too.
func (c *crowd) add(id, workspace string, mode seam.Mode) {
	expect.NoError(c.t, c.db.Update(context.Background(), func(tx *store.Tx) error {
		child := *tx.All()[0]
		child.ID, child.Workspace, child.Mode = id, workspace, string(mode)
		tx.Insert(&child)
		tx.Save(&child)
		return nil
	}))
}

func TestRowsStayUnderThePointer(t *testing.T) {
	tier.All(t)
	t.Parallel()
	c := newCrowd(t, 400)
	page := browsertest.Open(t, c.world, c.server.Link(), "")
	page.Sees(browsertest.With(".totals", "401 children"))
	page.Do("", "evaluate", `document.querySelector(".tree .scroller").scrollTop = 4000`)
	page.Sees(browsertest.With(".row", "number-15"))
	page.Do("", "mouse.move", 300, 400)
	const under = `new Promise(requestAnimationFrame).then(() => document.elementFromPoint(300, 400).id)`
	before := page.Read("", "evaluate", under)
	for i, workspace := range []string{"/projects/new", "/projects/number-3", "/projects/number-15"} {
		c.add(fmt.Sprint("aaaaaaaaaaa", i), workspace, seam.OneShot)
		page.Sees(browsertest.With(".totals", fmt.Sprint(402+i, " children")))
		expect.Equal(t, "the row under the pointer", page.Read("", "evaluate", under), before)
	}
}

// BenchmarkCrowdedPage times the way from the printed link, with nothing cached,
// to a page in use: the tree is drawn, the child with the long transcript is
// clicked, and its end and message box are painted. Then it waits for the whole list.
func BenchmarkCrowdedPage(b *testing.B) {
	c := newCrowd(b, 10_000)
	c.write(50_000 / eventsInStep)
	page := browsertest.Open(b, c.world, c.server.Link(), "")
	page.Sees(browsertest.With(".totals", "children"))
	// The page notes the times, since the driver's own waits are coarse.
	page.Do("", "addInitScript", fmt.Sprintf(`globalThis.times = (async () => {
		const find = (selector) => document.querySelector(selector);
		const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
		const until = (done) => new Promise((resolve) => {
			const look = () => done() && (observer.disconnect(), resolve());
			const observer = new MutationObserver(look);
			observer.observe(document, { subtree: true, childList: true });
			look();
		}).then(painted).then(Date.now);
		await until(() => find("#row-%[1]s"));
		find("#row-%[1]s").click();
		const usable = await until(() => find(".entry:last-child")?.textContent.endsWith(%[2]q) && find("textarea").checkVisibility());
		return [usable, await until(() => find(".totals").textContent === "10,001 children")].join(" ");
	})()`, c.newest, step(c.steps)))
	samples := map[string][]int64{}
	for b.Loop() {
		page.Do("", "goto", "about:blank")
		began := time.Now().UnixMilli()
		page.Do("", "goto", c.server.Link(), map[string]string{"waitUntil": "commit"})
		page.Do("", "waitForURL", c.server.guard.origin()+c.server.guard.prefix+"/", map[string]string{"waitUntil": "commit"})
		var usable, whole int64
		_, err := fmt.Sscan(page.Read("", "evaluate", "times"), &usable, &whole)
		expect.NoError(b, err)
		samples["ms-to-usable"] = append(samples["ms-to-usable"], usable-began)
		samples["ms-to-whole-list"] = append(samples["ms-to-whole-list"], whole-began)
	}
	b.ReportMetric(0, "ns/op")
	for unit, each := range samples {
		b.ReportMetric(float64(slices.Sorted(slices.Values(each))[len(each)/2]), unit)
	}
}
