package store

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// Most of a store is tools' output, which a search or a total must not have to read.
func TestSearchesAndTotalsReadNoOtherEvents(t *testing.T) {
	expect.NoError(t, open(t, t.TempDir()).View(func(tx *Tx) error {
		earlier := maps.Clone(tx.conn.prepared)
		tx.Dialogue("child")
		tx.UsageEvents("child")
		var steps []string
		for _, statement := range slices.Collect(maps.Keys(tx.conn.prepared)) {
			if earlier[statement] != nil {
				continue
			}
			columns := func(detail *string) []any { return []any{new(int), new(int), new(int), detail} }
			for _, step := range query(tx, columns, "EXPLAIN QUERY PLAN "+statement, "child") {
				steps = append(steps, *step)
			}
		}
		plans := strings.Join(steps, "\n")
		expect.Equal(t, "partial indexes in\n"+plans, strings.Count(plans, "events_landmarks")+strings.Count(plans, "events_usage"), 4)
		return nil
	}))
}
