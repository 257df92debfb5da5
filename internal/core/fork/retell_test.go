package fork

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestARetellingFitsItsBudgetAndSaysWhatWasCut(t *testing.T) {
	expect.NoError(t, flag.Set("rapid.seed", "1"))
	expect.NoError(t, flag.Set("rapid.checks", "15"))
	rapid.Check(t, func(t *rapid.T) {
		entry := rapid.Custom(func(t *rapid.T) driver.Event {
			unit := rapid.SampledFrom([]string{"x", "é", "\n"}).Draw(t, "unit")
			return driver.Event{
				Type: rapid.SampledFrom([]driver.EventType{driver.EventMessage, driver.EventText, driver.EventToolResult}).Draw(t, "type"),
				Text: strings.Repeat(unit, rapid.SampledFrom([]int{1, 3000, 40_000, 200_000}).Draw(t, "length")),
			}
		})
		turns := slices.Concat([]driver.Event{{Type: driver.EventMessage, Text: "the task"}}, rapid.SliceOfN(entry, 0, 8).Draw(t, "turns"), []driver.Event{{Type: driver.EventText, Text: "the end"}})
		s := &Seed{Turns: slices.Clone(turns)}
		s.fit()
		whole := slices.EqualFunc(s.Turns, turns, func(a, b driver.Event) bool { return a.Text == b.Text })
		if text := s.Preface(); len(text) > retellBudget+1024 || !strings.Contains(text, "the task") || !strings.Contains(text, "the end") || whole != (s.Cut == "") {
			t.Fatalf("%d bytes, whole %t, cut %q", len(text), whole, s.Cut)
		}
	})
}
