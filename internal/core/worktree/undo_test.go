package worktree

import (
	"errors"
	"os"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

func TestWhatTheUserDoesAfterACrashSurvivesTheRecovery(t *testing.T) {
	t.Parallel()
	const before, applied = "dirty\n2\n3\n4\n5\n", "dirty\n2\n3\n4\nchild\n"
	for name, test := range map[string]struct {
		meanwhile func(c gittest.Dir)
		want      []string
	}{
		"nothing":         {func(gittest.Dir) {}, []string{"text", before, "new/file", gittest.Gone, "deleted", "1"}},
		"git clean":       {func(c gittest.Dir) { c.Git("clean", "-dfx") }, []string{"text", before, "deleted", "1"}},
		"other lines":     {func(c gittest.Dir) { c.Write("text", "dirty\nsaved\n3\n4\nchild\n") }, []string{"text", "dirty\nsaved\n3\n4\n5\n"}},
		"the same lines":  {func(c gittest.Dir) { c.Write("text", "saved") }, []string{"text", "saved", "text" + keptSuffix, before}},
		"both moves cut":  {func(c gittest.Dir) { c.Write("text", gittest.Gone); c.Git("clean", "-dfx") }, []string{"text", before}},
		"a name is taken": {func(c gittest.Dir) { c.Write("deleted", "saved", "deleted"+keptSuffix, "mine") }, []string{"deleted", "saved", "deleted" + keptSuffix, "mine", "text", before}},
		"a new file":      {func(c gittest.Dir) { c.Write("new/file", "saved") }, []string{"text", before, "new/file", "saved"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := gittest.New(t, "text", "1\n2\n3\n4\n5\n", "deleted", "1")
			c.Write("text", before)
			env, dir := []string{"PATH=" + os.Getenv("PATH")}, t.TempDir()
			c.Must(Create(t.Context(), env, dir, Origin{Checkout: c.Path, Subdir: "."}, ""))
			tree, err := Open(env, dir)
			c.Must(err)
			defer tree.Close()
			root, err := os.OpenRoot(c.Path)
			c.Must(err)
			defer func() { c.Must(root.Close()) }()

			// All but the commit.
			plain := func(content string) version { return version{modePlain, content} }
			tx := transaction{newIntent(c.Path, []edit{{"deleted", plain("1"), absent}, {"new/file", absent, plain("1")}, {"text", plain(before), plain(applied)}}), root}
			c.Must(errors.Join(tx.record(tree.intentFile()), tx.run()))
			test.meanwhile(c)
			recovery, err := tree.Recover(t.Context())
			c.Must(err)
			c.Expect(test.want...)
			if _, err := root.Lstat(tx.staging); err == nil || !recovery.Undone {
				t.Errorf("got %+v, and the staged files: %v", recovery, err)
			}
		})
	}
}
