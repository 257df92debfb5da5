package worktree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// Git reads the patterns. Whatever they are, what they bring into a copy is no change, and a
// file of any name that the child adds is listed and counted as one.
func FuzzIncludeAndDiff(f *testing.F) {
	tier.Default(f)
	f.Add("*.env\n!b.env\r\ndeps/\n", "a \"b\"\t\n\xe9")
	f.Fuzz(func(t *testing.T, patterns, name string) {
		if name = "new-" + name + ".txt"; len(name) > 200 || strings.ContainsAny(name, "/\\\x00") || strings.HasPrefix(patterns, "-> ") {
			return
		}
		c := gittest.New(t, "code", "1\n", ".gitignore", "*.env\ndeps/\n", ".worktreeinclude", patterns)
		c.Write("a.env", "1", "b.env", "1", "deps/a", "1", "untracked", "1")
		r := newRig(c)
		r.files.Write(name, "1\n2\n")
		diff := r.diff()
		same(t, "the changes", listed(diff.Changes), "added "+name)
		lines, err := diff.Lines(t.Context())
		c.Must(err)
		same(t, "the counts", fmt.Sprint(lines), "[{2 0 false}]")
	})
}
