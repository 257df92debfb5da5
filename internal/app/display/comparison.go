package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Comparison writes each answer, and then a table with a row for each.
func Comparison(w io.Writer, results []seam.Result) error {
	const checkColumn = 3
	rows := [][]string{{"PROVIDER", "ID", "OUTCOME", "CHECK", "TIME", "INPUT", "CACHED", "OUTPUT", "COST", "FILES"}}
	for _, result := range results {
		provider, outcome, files := Line(result.Provider), Outcome(result.Outcome), "-"
		parts := []string{fmt.Sprintf("== %s (%s)", provider, result.ID), Safe(cmp.Or(string(result.Structured), result.Output)), Safe(result.Diagnostic)}
		if check := result.Verification; check != nil && !check.Passed && check.Output != "" {
			parts = append(parts, CheckOutput(*check))
		}
		if tree := result.Worktree; tree != nil {
			if parts = append(parts, Worktree(result.ID, *tree)); tree.Files != nil {
				files = strconv.Itoa(len(tree.Files))
			}
		}
		for _, part := range parts {
			if part = strings.TrimRight(part, "\n"); part != "" {
				if _, err := fmt.Fprint(w, part, "\n\n"); err != nil {
					return err
				}
			}
		}
		cells := []string{provider, result.ID, outcome, checkCell(result.Verification), duration(result.DurationMs)}
		rows = append(rows, slices.Concat(cells, usageCells(result.Usage), []string{files}))
	}
	if !slices.ContainsFunc(results, func(result seam.Result) bool { return result.Verification != nil }) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, checkColumn, checkColumn+1)
		}
	}
	return Table(w, rows)
}

func checkCell(check *seam.Verification) string {
	switch {
	case check == nil:
		return "-"
	case check.Passed:
		return fmt.Sprintf("passed on try %d", check.Attempts)
	}
	return fmt.Sprintf("failed on try %d", check.Attempts)
}
