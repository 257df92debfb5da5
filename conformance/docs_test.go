package conformance_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var update = flag.Bool("update", false, "rewrite the generated tables in docs/reference/")

// generated divides a page: all that follows it is written by these tests.
const generated = "<!-- What follows is generated: go test ./conformance -update -->\n"

// pages keeps tests from rewriting a page at the same time.
var pages sync.Mutex

// checkPage fails if generate would change the generated part of a page, or with
// -update lets it.
func checkPage(t *testing.T, name string, generate func(old string) string) {
	t.Helper()
	pages.Lock()
	defer pages.Unlock()
	page, err := os.ReadFile("../docs/reference/" + name)
	if err != nil {
		t.Fatal(err)
	}
	written, old, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), generated)
	fresh := generate(old)
	if *update {
		if err := os.WriteFile("../docs/reference/"+name, []byte(written+generated+fresh), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if fresh != old {
		missing := slices.DeleteFunc(strings.Split(fresh, "\n"), func(line string) bool { return strings.Contains(old, line) })
		t.Errorf("docs/reference/%s is stale; run go test ./conformance -run '^%s$' -update. It lacks:\n%s", name, t.Name(), strings.Join(missing, "\n"))
	}
}

func TestManualListsTheChecks(t *testing.T) {
	checkPage(t, "conformance.md", func(string) string {
		page := "\n| Check | Group | Why it matters |\n|---|---|---|\n"
		var rows []string
		for _, c := range slices.Concat(conformance.Listing(false), conformance.Listing(true)) {
			rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |\n", c.Name, c.Group, c.Why))
		}
		return page + strings.Join(rows, "")
	})
}

// A column of the capability table belongs to the test that runs its backend.
type column struct{ heading, backend, model string }

var columns = []column{
	{"codex", "codex", ""}, {"codex, unknown model", "codex", "made-up-model"}, {"claude-code", "claude-code", ""}, {"dsh", "dsh", ""},
	{"opencode", "opencode", ""}, {"codex-acp", "codex-acp", ""}, {"claude-agent-acp", "claude-agent-acp", ""}, {"gemini", "gemini", ""},
	{"ACP door", "door", ""}, {"spawn", "spawn", ""}, {"fork", "fork", ""},
}

// checkColumn compares a run with the backend's column of the capability table.
// The table is of scripts/test --all, so any other run neither fills a cell nor empties one.
func checkColumn(t *testing.T, backend seam.Backend, results []conformance.Result) {
	t.Helper()
	own := slices.IndexFunc(columns, func(c column) bool { return c.backend == backend.Name && c.model == backend.Model })
	if own < 0 {
		t.Fatalf("the capability table has no column for %s", backend.Name)
	}
	checkPage(t, "capabilities.md", func(old string) string {
		rows, headings := cellsOf(old), []string{"Check"}
		for _, c := range columns {
			headings = append(headings, c.heading)
		}
		table := []string{row(headings), strings.Repeat("|---", len(headings)) + "|\n"}
		for _, check := range conformance.Listing(false) {
			name, cells := "`"+check.Name+"`", make([]string, len(columns))
			copy(cells, rows[name])
			ran := slices.IndexFunc(results, func(r conformance.Result) bool { return r.Name == check.Name })
			if usual := *checks == "" && tier.IsAll(); ran >= 0 && (usual || cells[own] != "") {
				cells[own] = cell(results[ran])
			} else if usual {
				cells[own] = ""
			}
			table = append(table, row(append([]string{name}, cells...)))
		}
		return "\n" + strings.Join(table, "")
	})
}

func row(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// cellsOf returns the rest of each row, by its first cell.
func cellsOf(table string) map[string][]string {
	rows := map[string][]string{}
	for line := range strings.Lines(table) {
		if inner, ok := strings.CutPrefix(strings.TrimSuffix(line, " |\n"), "| "); ok {
			cells := strings.Split(inner, " | ")
			rows[cells[0]] = cells[1:]
		}
	}
	return rows
}

func cell(result conformance.Result) string {
	switch {
	case result.Status == "pass":
		return "yes"
	case strings.HasPrefix(result.Detail, "the provider's caveat"):
		return "caveat"
	case strings.Contains(result.Detail, "refused before"):
		return "refused"
	}
	return "n/a"
}
