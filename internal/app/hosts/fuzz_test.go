package hosts

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// An entry can be read back from any file that took it, and what else the file says is as before.
func FuzzSet(f *testing.F) {
	f.Add("// A.\n{\"s\": {\n  \"a\": 1, /* b */\n},}", byte(0))
	f.Add("{\r\n\t\"s\": {\"a\": [1], \"g\": {}}\r\n}", byte(1))
	f.Add("a = 1\n\n[s.g]\nx = '''\n[p]\n'''\n# Theirs.\n[p]\n[s.g.env]\n", byte(2))
	f.Add("\ra = 1", byte(2)) // The parser places this fault before the text.
	f.Fuzz(func(t *testing.T, text string, kind byte) {
		s, at := []syntax{jsonSyntax{comments: true}, jsonSyntax{}, tomlSyntax{}}[kind%3], []string{"s", "g"}
		if !utf8.ValidString(text) || strings.HasPrefix(text, byteOrderMark) || len(text) > 500 {
			return
		}
		added, made, err := s.set(text, at, sampleEntry)
		if err != nil {
			return
		}
		if got, err := s.get(added, at); err != nil || render(got, "", "") != render(sampleEntry, "", "") {
			t.Fatalf("%q has %v, %v", added, got, err)
		}
		removed, err := s.remove(added, at, made)
		expect.NoError(t, err)
		for _, other := range [][]string{{"s", "a"}, {"p", "a"}} {
			before, _ := s.get(text, other)
			after, _ := s.get(removed, other)
			expect.Equal(t, "another setting", fmt.Sprint(after), fmt.Sprint(before))
		}
		if _, err := s.get(removed, at); err != nil {
			t.Errorf("the removal left %q: %v", removed, err)
		}
	})
}
