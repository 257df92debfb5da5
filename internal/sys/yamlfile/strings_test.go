package yamlfile

import (
	"slices"
	"testing"
)

// FuzzStrings checks that any file is searched to an end, and that a wildcard finds what a key does.
func FuzzStrings(f *testing.F) {
	for _, seed := range []string{
		"a: {b: x}",
		"a: &self {<<: *self, b: [x, *self]}",
		"c: &c !!map {b: &x x}\na:\n  <<: [*c]\n  b: >-\n    y\n---\n? [a]\n: *x",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		documents, _ := Parse(text)
		all := Strings(documents, AnyKey, AnyKey)
		for _, found := range Strings(documents, "a", "b") {
			if !slices.Contains(all, found) {
				t.Errorf("%q is at a.b, but not among %q", found, all)
			}
		}
	})
}
