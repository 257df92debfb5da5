package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestBulkNeverCrowdsOutTheWork(t *testing.T) {
	filler := strings.Repeat("x", maxDiff)
	files := func(n int, pattern string, kib int, whole bool) (edits []edit) {
		for i := range n {
			edits = append(edits, edit{paths: []string{fmt.Sprintf(pattern, i)}, whole: whole, diff: filler[:kib<<10]})
		}
		return edits
	}
	for name, test := range map[string]struct{ bulk, work []edit }{
		"new logs, and an edit":                {files(320, ".notes/%d.log", 21, true), files(1, "src/pay%d.py", 40, false)},
		"a few new logs, and a large edit":     {files(5, ".notes/%d.log", 21, true), files(1, "src/pay%d.py", 150, false)},
		"new logs, and a new file":             {files(320, ".notes/%d.log", 21, true), files(1, "src/pay%d.py", 40, true)},
		"new logs beside many new files":       {files(320, "src/%d.log", 2, true), files(30, "src/pay%d.py", 5, true)},
		"new logs, each in a folder":           {files(320, "a%d/out.log", 21, true), files(1, "src/pay%d.py", 40, true)},
		"new logs, each with its own ending":   {files(320, "logs/out.%d", 21, true), files(1, "src/pay%d.py", 40, true)},
		"edited snapshots, and an edit":        {files(320, "golden/%d.snap", 21, false), files(1, "src/pay%d.py", 40, false)},
		"an edited lock file, and small edits": {files(1, "package-lock%d.json", 190, false), files(9, "src/pay%d.py", 4, false)},
	} {
		change := Change{edits: slices.Concat(test.bulk, test.work)}
		change.settle()
		shown := 0
		for _, e := range change.edits {
			shown += len(e.diff)
		}
		lost := slices.ContainsFunc(test.work, func(e edit) bool { return slices.Contains(change.Omitted, e.path()) })
		if lost || shown > maxDiff {
			t.Errorf("%s: the prompt has %d bytes of diff, and work is lost: %v", name, shown, lost)
		}
	}
}
