// Package released is for tests that hold the gateway to what it has released.
// The records are in the directory api, one promise a line.
package released

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to the records in api/")

// Hold fails the test if a line of the named record is no longer among the
// current ones, or if one of those is not recorded. The flag -record adds lines,
// and never removes one.
func Hold(t testing.TB, name string, current []string) {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(source), "..", "..", "..", "api", name)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if broken := without(recorded, current); broken != nil {
		t.Errorf("these lines of api/%s were released and no longer hold; keep the old beside the new:\n%s", name, strings.Join(broken, "\n"))
	}
	added := without(current, recorded)
	switch {
	case added == nil:
	case *record:
		all := slices.Sorted(slices.Values(append(recorded, added...)))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("these are new; if they are to be supported for ever, run this test with -record:\n%s", strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	if len(rest) == 0 {
		return nil
	}
	slices.Sort(rest)
	return slices.Compact(rest)
}
