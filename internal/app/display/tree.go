package display

import (
	"cmp"
	"io"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Tree writes children as a table in which each follows its parent.
func Tree(w io.Writer, children []seam.Child) error {
	listed, below := map[string]bool{}, map[string][]seam.Child{}
	for _, child := range children {
		listed[child.ID] = true
		if !listed[child.Parent] {
			child.Parent = ""
		}
		below[child.Parent] = append(below[child.Parent], child)
	}
	rows := [][]string{{"ID", "PROVIDER", "MODE", "STATE", "OUTCOME", "STARTED", "TIME", "LABEL"}}
	searched := len(children) > 0 && children[0].Match != ""
	if searched {
		rows[0] = append(rows[0], "MATCH")
	}
	var add func(parent, trunk string)
	add = func(parent, trunk string) {
		for i, child := range below[parent] {
			branch, next := "├─", "│ "
			if parent == "" {
				branch, next = "", ""
			} else if i == len(below[parent])-1 {
				branch, next = "└─", "  "
			}
			rows = append(rows, []string{
				trunk + branch + Line(child.ID), Line(child.Provider), Line(string(child.Mode)), State(child),
				Line(cmp.Or(string(child.StopReason), "-")), child.Created.Local().Format("2006-01-02 15:04"), duration(child.DurationMs),
				Line(cmp.Or(child.Diagnostic, child.Label)),
			})
			if last := len(rows) - 1; searched {
				rows[last] = append(rows[last], Line(child.Match))
			}
			add(child.ID, trunk+next)
		}
	}
	add("", "")
	return Table(w, rows)
}

// State is the child's, unless its machine is out of reach.
func State(child seam.Child) string {
	if child.Unreachable {
		return seam.Unreachable
	}
	return string(child.State)
}
