package display

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxTrees bounds the trees in a table of spending. The JSON has them all.
const maxTrees = 20

// usageCells returns the input, cached and output tokens and the cost, with a
// dash for what is unknown.
func usageCells(usage seam.Usage) []string {
	cells := []string{"-", "-", "-", "-"}
	for i, count := range []*int64{usage.InputTokens, usage.CachedInputTokens, usage.OutputTokens} {
		if count != nil {
			cells[i] = strconv.FormatInt(*count, 10)
		}
	}
	if usage.CostUSD != nil {
		cells[3] = fmt.Sprintf("$%.4f", *usage.CostUSD)
	}
	return cells
}

// Spending writes one table with a section for each way of splitting the total.
func Spending(w io.Writer, spending seam.Spending) error {
	trees, treeTitle := spending.Trees, "TREE"
	if len(trees) > maxTrees {
		trees, treeTitle = trees[:maxTrees], fmt.Sprintf("TREE (top %d of %d)", maxTrees, len(trees))
	}
	var rows [][]string
	section := func(title string, shares ...seam.Share) {
		if rows != nil {
			rows = append(rows, make([]string, 6))
		}
		rows = append(rows, []string{title, "INPUT", "CACHED", "OUTPUT", "KNOWN COST", ""})
		for _, share := range shares {
			rows = append(rows, append(append([]string{Line(share.Name)}, usageCells(share.Usage)...), Line(share.Label)))
		}
	}
	section("PROVIDER", append(spending.Providers, seam.Share{Name: "total", Usage: spending.Total})...)
	section("MODEL", spending.Models...)
	if spending.Deleted != (seam.Usage{}) {
		trees = append(slices.Clip(trees), seam.Share{Name: "deleted", Usage: spending.Deleted})
	}
	section(treeTitle, trees...)
	section("DAY", spending.Days...)
	return Table(w, rows)
}
