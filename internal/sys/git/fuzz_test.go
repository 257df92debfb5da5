package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

func FuzzByFile(f *testing.F) {
	f.Add("diff --git a/a b/a\nindex 1..2\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\ndiff --git \"a/\\303\" b/c\nrename from \"\\303\"\nrename to c\nGIT binary patch\n")
	f.Fuzz(func(t *testing.T, patch string) {
		diffs := git.ByFile(patch)
		expect.Equal(t, "the diffs together", strings.Join(diffs, ""), patch)
		for _, diff := range diffs {
			git.Readable(diff)
		}
	})
}

// Real git writes the patch, for a file of any name and content.
func FuzzReadable(f *testing.F) {
	f.Add("a b/\"é\t", "diff --git a/x b/x\nrename to y\n", true)
	f.Fuzz(func(t *testing.T, name, content string, renamed bool) {
		if !filepath.IsLocal(name) || name != filepath.Clean(name) || name == "." || len(name) > 200 || strings.Contains(name+content, "\x00") {
			return
		}
		dir := gittest.Dir{T: t, Path: t.TempDir()}
		dir.Write("a/keep/old", "text\n"+content, "b/"+name, "text\n"+content)
		if !renamed {
			dir.Write("a/keep/old", gittest.Gone, "a/"+name, "before\n")
		}
		// It exits with 1 as the two differ, and their names serve as git's prefixes.
		var output strings.Builder
		_ = git.In(dir.Path, []string{"PATH=" + os.Getenv("PATH")}).Stream(t.Context(), nil, &output, "diff", "--no-index", "--no-prefix", "--find-renames", "a", "b")
		patch := output.String()
		if diffs := git.ByFile(patch); name != "keep/old" && len(diffs) != 1 {
			t.Fatalf("%q has %d diffs", patch, len(diffs))
		} else if got, _ := git.Readable(patch); patch != "" && got != name && (!renamed || got != "b/"+name) {
			t.Errorf("%q is read as that of %q", patch, got)
		}
	})
}
