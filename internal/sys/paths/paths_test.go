package paths

import (
	"slices"
	"testing"
)

func TestOutermost(t *testing.T) {
	for _, c := range []struct{ all, want []string }{
		{[]string{"/a/b", "/a-b", "/a", "/a", "/a-b/c"}, []string{"/a", "/a-b"}},
		{[]string{"/a", "/", "/-"}, []string{"/"}},
	} {
		if got := Outermost(c.all); !slices.Equal(got, c.want) {
			t.Errorf("of %q got %q, want %q", c.all, got, c.want)
		}
	}
}
