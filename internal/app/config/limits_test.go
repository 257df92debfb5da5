package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func homeWithFile(t *testing.T, text string) (home, path string) {
	t.Helper()
	home = t.TempDir()
	path = filepath.Join(home, FileName)
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return home, path
}

func TestSetLimitChangesOneLine(t *testing.T) {
	for name, c := range map[string]struct{ before, set, removed string }{
		"empty":            {"", "maxDepth: 3\n", ""},
		"only a comment":   {"# maxDepth: 9", "# maxDepth: 9\nmaxDepth: 3\n", "# maxDepth: 9"},
		"comments":         {"# Mine\nmaxDepth:   2  # why\n\nmaxProcesses: 4\n", "# Mine\nmaxDepth:   3  # why\n\nmaxProcesses: 4\n", "# Mine\n# why\n\nmaxProcesses: 4\n"},
		"BOM and CRLF":     {"\uFEFFmaxDepth: 2\r\n# é\r\n", "\uFEFFmaxDepth: 3\r\n# é\r\n", "\uFEFF# é\r\n"},
		"added under CRLF": {"# a\r\nmaxProcesses: 4", "# a\r\nmaxProcesses: 4\r\nmaxDepth: 3\r\n", "# a\r\nmaxProcesses: 4"},
		"no value":         {"maxDepth: # later\n", "maxDepth: 3 # later\n", "# later\n"},
		"quoted":           {"\"maxDepth\": '2'\n", "\"maxDepth\": 3\n", ""},
		"indented":         {"  maxProcesses: 4\n", "  maxProcesses: 4\n  maxDepth: 3\n", "  maxProcesses: 4\n"},
		"a tool's own":     {"tools:\n  t:\n    maxDepth: 1\n", "tools:\n  t:\n    maxDepth: 1\nmaxDepth: 3\n", "tools:\n  t:\n    maxDepth: 1\n"},
		"two documents":    {"maxDepth: 1\n---\nmaxDepth: 2\n", "maxDepth: 1\n---\nmaxDepth: 3\n", "---\n"},
		"braces":           {"{maxDepth: 2, maxProcesses: 4}\n", "{maxDepth: 3, maxProcesses: 4}\n", "{maxProcesses: 4}\n"},
	} {
		for want, value := range map[string]*int{c.set: new(3), c.removed: nil} {
			home, path := homeWithFile(t, c.before)
			err := SetLimit(home, "maxDepth", value)
			if got, _ := os.ReadFile(path); err != nil || string(got) != want {
				t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
			}
		}
	}
}

func TestSetLimitRefusesAndLeavesTheFile(t *testing.T) {
	for _, c := range []struct {
		text, key string
		value     int
		want      string
	}{
		{"", "maxActiveSubagents", 0, "1 or more"},
		{"", "maxDepth", -1, "0 or more"},
		{"", "providers", 1, "cannot be set"},
		{"maxDepth: [", "maxDepth", 2, "not valid YAML"},
		{"\xff\xfem\x00", "maxDepth", 2, "save the file as UTF-8"},
		{"{maxProcesses: 4}", "maxDepth", 2, "edit the file yourself"},
		{"maxDepth: &n 4\nmaxProcesses: *n\n", "maxDepth", 2, "edit the file yourself"},
	} {
		home, path := homeWithFile(t, c.text)
		err := SetLimit(home, c.key, &c.value)
		if got, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || string(got) != c.text {
			t.Errorf("%q became %q with %v, want it unchanged and %q", c.text, got, err, c.want)
		}
	}
}

func TestSetLimitKeepsLinkAndMode(t *testing.T) {
	_, target := homeWithFile(t, "maxDepth: 1\n")
	home := t.TempDir()
	if err := os.Symlink(target, filepath.Join(home, FileName)); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(target)
	if err := SetLimit(home, "maxDepth", new(2)); err != nil {
		t.Fatal(err)
	}
	after, _ := os.Stat(target)
	if text, _ := os.ReadFile(target); string(text) != "maxDepth: 2\n" || after.Mode() != before.Mode() {
		t.Errorf("the link's target holds %q with mode %v, want the new value and %v", text, after.Mode(), before.Mode())
	}
	for want, spoil := range map[string]func() error{"read-only": func() error { return os.WriteFile(target, nil, 0o400) }, "leads nowhere": func() error { return nil }} {
		_ = os.Remove(target) // It may be gone already.
		if err := spoil(); err != nil {
			t.Fatal(err)
		}
		if err := SetLimit(home, "maxDepth", new(3)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLimitsNameAnOverridingBundle(t *testing.T) {
	home, _ := homeWithFile(t, "maxDepth: 2\nprofiles: {deep: [deep.yaml]}\n")
	bundle := filepath.Join(home, "deep.yaml")
	if err := os.WriteFile(bundle, []byte("maxDepth: 5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	limits, err := Limits(home, "deep", nil)
	if err != nil {
		t.Fatal(err)
	}
	if depth := limits[0]; *depth.Written != 2 || depth.Value != 5 || depth.Default != 1 || depth.Bundle != bundle+":1:1" {
		t.Errorf("maxDepth is %+v", depth)
	}
	if pool := limits[1]; pool.Written != nil || pool.Value != pool.Default || pool.Bundle != "" {
		t.Errorf("maxActiveSubagents is %+v", pool)
	}
}
