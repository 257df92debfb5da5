package git_test

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestAPatchIsCutByFile(t *testing.T) {
	diffs := []string{
		"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-diff --git a/x b/x\n+\rdiff --git a/y b/y\n",
		"diff --git a/link b/link\ndeleted file mode 100644\ndiff --git a/link b/link\nnew file mode 120000\n",
		"diff --git a/old b/new\nrename from old\nrename to new\n",
	}
	expect.Equal(t, "the diffs", git.ByFile(strings.Join(diffs, "")), diffs)
	expect.Equal(t, "the diffs of no patch", len(git.ByFile("")), 0)
}

func TestADiffIsMadeReadable(t *testing.T) {
	const hunk = "@@ -1 +1 @@\n--- a/x\n+++ b/y\n"
	for diff, want := range map[string][2]string{
		"diff --git a/a b/c b/a b/c\nindex 1..2\n--- a/a b/c\t\n+++ b/a b/c\t\n" + hunk:    {"a b/c", hunk},
		`diff --git "a/r\303\251\"\n" "b/r\303\251\"\n"` + "\nnew file mode 100644\n":      {"ré\"\n", "new file mode 100644\n"},
		"diff --git a/old \"b/n\\303\\251\"\nrename from old\nrename to \"n\\303\\251\"\n": {"né", "renamed from \"old\"\n"},
		"diff --git a/p b/p\nindex 1..2\nGIT binary patch\nliteral 1\n":                    {"p", "binary file\n"},
		"diff --git a/'c' b/'c'\nrename to 'c'\n":                                          {"'c'", ""},
		"diff --git ": {},
	} {
		name, hunks := git.Readable(diff)
		expect.Equal(t, diff, [2]string{name, hunks}, want)
	}
}
