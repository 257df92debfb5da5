package slash

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func FuzzCut(f *testing.F) {
	for _, seed := range []string{"/review the locking ", "/compact", "/ a", "a /b", "/a\u00a0\xffb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, input := Cut(text)
		if name == "" {
			return
		}
		if strings.ContainsFunc(name, unicode.IsSpace) || !slices.Equal(strings.Fields("/"+name+" "+input), strings.Fields(text)) {
			t.Errorf("the name is %q, and the input %q", name, input)
		}
	})
}
