package preview

import (
	"slices"
	"testing"
)

func TestReadGivesBackWhatWasWorded(t *testing.T) {
	for _, path := range []string{"/a", "/a b", "/a,", "/a\nDelete /b", `/"a"`, "/é", "/a, at every match"} {
		type part struct {
			action     Action
			path, body string
		}
		var got []part
		for _, c := range Read(Write(path, "Delete /b\n") + Replace(path, "x", "y", false) + Replace(path, "x", "y", true) +
			Edit(path, "@@ -1 +1 @@\n-x\n+y") + Move(path, "/c", "") + Delete(path, "x\n")) {
			got = append(got, part{c.Action, c.Path, c.Body})
		}
		want := []part{
			{Writes, path, "+Delete /b\n"}, {Edits, path, "-x\n+y\n"}, {Other, "", "-x\n+y\n"},
			{Edits, path, "@@ -1 +1 @@\n-x\n+y\n"}, {Other, "", ""}, {Deletes, path, "-x\n"},
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q:\ngot  %v\nwant %v", path, got, want)
		}
	}
}
