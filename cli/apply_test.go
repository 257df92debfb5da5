package cli

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fsnotify/fsnotify"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var (
	applyKills = flag.Int("apply-kills", 12, "how many runs of apply to kill")
	applyFiles = flag.Int("apply-files", 60, "how many files each of those changes")
)

// manyChanges returns a child that has edited, deleted, added and retyped files in a
// checkout, one of which holds an uncommitted edit. reset puts the checkout back.
func (w *world) manyChanges(count int) (id string, checkout gittest.Dir, reset func()) {
	files := []string{"mine", "1\n2\n3\n4\n5\n", "file", "1", "dir/file", "1"}
	for i := range count {
		files = append(files, fmt.Sprintf("part%d/%d", i%7, i), "1\n2\n3\n4\n5\n")
	}
	checkout = w.checkout(files...)
	w.on("Change.", relay(scripted.Shell(`sed -i s/5/child/ mine part[0-4]/* && rm -r part5 file dir && mkdir new && mv part6 new/deep && mkdir file && echo 2 | tee dir file/below`)))
	id = decode[seam.Result](w, w.run("run", "--json", "-p", "spawn", "--worktree", fullAccess, "Change.")).ID
	reset = func() {
		checkout.Git("clean", "-dfq")
		checkout.Git("checkout", "-q", ".")
		checkout.Write("mine", "uncommitted\n2\n3\n4\n5\n")
	}
	reset()
	return id, checkout, reset
}

func TestAnApplyThatIsKilledLeavesAllOrNothing(t *testing.T) {
	w := newWorld(t, nil)
	w.ctx = t.Context() // It may be asked for hundreds of kills.
	id, checkout, reset := w.manyChanges(*applyFiles)
	before := checkout.Picture(".git")
	w.run("apply", id)
	after := checkout.Picture(".git")
	checkout.Expect("mine", "uncommitted\n2\n3\n4\nchild\n")

	// Each kill follows a random number of moves, so that most fall among them.
	random, outcomes := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	killAfterMoves := func(moves int, args ...string) {
		watcher, err := fsnotify.NewWatcher()
		w.must(err)
		defer func() { w.must(watcher.Close()) }()
		dirs, _ := filepath.Glob(checkout.Join("part?"))
		for _, dir := range append(dirs, checkout.Path) {
			w.must(watcher.Add(dir))
		}
		victim, exited := w.spawn(args...), make(chan error, 1)
		go func() { exited <- victim.Wait() }()
		for range moves {
			select {
			case <-watcher.Events:
			case <-exited:
				return
			}
		}
		_ = victim.Process.Kill() // It may have finished.
		<-exited
	}
	for kill := range *applyKills {
		reset()
		killAfterMoves(1+random.IntN(2**applyFiles), "apply", id)
		cut := checkout.Picture(".git")
		if kill%3 == 0 {
			killAfterMoves(1+random.IntN(*applyFiles), "ls") // The recovery can die too.
		}
		w.run("ls")
		outcome, whole := map[string]string{before: "before", after: "after"}[checkout.Picture(".git")]
		if !whole {
			t.Fatalf("kill %d left:\n%s", kill, checkout.Git("status", "--short"))
		}
		if cut != before && cut != after {
			outcome = "midway, then " + outcome
		}
		outcomes[outcome]++
	}
	if t.Log(outcomes); outcomes["midway, then before"] == 0 {
		t.Error("no kill fell in the middle")
	}
}

func TestASaveDuringAnApplySurvives(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(path string, content []byte) error{
		"in place": func(path string, content []byte) error { return os.WriteFile(path, content, 0o644) },
		"by a rename": func(path string, content []byte) error {
			return errors.Join(os.WriteFile(path+"~", content, 0o644), os.Rename(path+"~", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			id, checkout, _ := w.manyChanges(200)
			watcher, err := fsnotify.NewWatcher()
			w.must(err)
			defer func() { w.must(watcher.Close()) }()
			w.must(watcher.Add(checkout.Path))
			apply := w.spawn("apply", id)
			<-watcher.Events // It has read the files, and begins to stage.
			w.must(save(checkout.Join("mine"), []byte("saved\n2\n3\n4\n5\n")))
			_ = apply.Wait() // It may merge the save, or report a conflict.
			w.contains(checkout.Read("mine"), "saved")
			equal(w, "the rest is applied", checkout.Read("dir") == "2\n", apply.ProcessState.Success())
		})
	}
}

func TestAChangeIsCountedTriedAndBroughtInParts(t *testing.T) {
	w := newWorld(t, cues{"Write.": relay(scripted.Shell(`printf 'a\nb\n' | tee top.txt sub/a.txt; printf '\0' >sub/b.bin`))})
	checkout := w.checkout("top.txt", "old\n", "sub/a.txt", "a\n", ".gitignore", "deps\n.env\n", ".worktreeinclude", "deps\n.env\n")
	checkout.Write(".env", "1", "deps/a", "1", "deps/b", "1")
	checkout.Git("config", "user.name", "User")
	checkout.Git("config", "user.email", "user@example.com")
	run := w.spawn("run", "-p", "spawn", "--worktree", mayWrite, "--label", "Add b", "Write.")
	run.exits(0)
	w.contains(run.stderr.String(), "copied into its worktree: .env, deps/ (3 files)")
	id, before := w.children()[0].ID, checkout.Picture()
	spared := func() int {
		return len(decode[seam.Pruned](w, w.run("prune", "--json", "--older-than=0", "--dry-run")).Unapplied)
	}

	equal(w, "the counts", w.run("diff", id, "--stat"), " +1  -0  modified sub/a.txt\n binary  added    sub/b.bin\n +2  -1  modified top.txt\n +3  -1  in 3 files\n")
	equal(w, "a trial", w.run("apply", id, "--dry-run", "--", checkout.Join("top.txt")), "modified top.txt\n")
	for _, args := range [][]string{{"--"}, {"top.txt"}, {"--", ""}, {"--", ".."}, {"--", "top.txt", "a.txt"}, {"--branch="}, {"--branch=a b"}} {
		w.spawn(append([]string{"apply", id}, args...)...).exits(exitUsage)
	}
	equal(w, "the checkout", checkout.Picture(), before)

	fromBelow := w.Command(w.ctx, "dsh-gateway", "apply", "--json", id, "--", "a.txt")
	fromBelow.Dir = checkout.Join("sub")
	equal(w, "files that remain", decode[seam.Applied](w, w.launch(fromBelow).exits(0)).Remaining, 2)
	checkout.Expect("sub/a.txt", "a\nb\n", "sub/b.bin", gittest.Gone, "top.txt", "old\n")
	equal(w, "worktrees spared after a part", spared(), 1)

	applied := decode[seam.Applied](w, w.run("apply", "--json", id, "--branch", "fix"))
	equal(w, "the commit", checkout.Git("show", "--format=%H %an: %s", "--name-only", "fix"), applied.Commit+" User: Add b\n\nsub/a.txt\nsub/b.bin\ntop.txt")
	equal(w, "worktrees spared after a branch", spared(), 0)
}

func TestSpawnLeavesAFileAsItWasOnAFullDisk(t *testing.T) {
	w := newWorld(t, nil)
	small := filepath.Join(w.Dir, "small")
	w.must(os.Mkdir(small, 0o700))
	w.on("Grow.", relay(
		scripted.WriteFile(small+"/lines", strings.Repeat("longer\n", 20_000)),
		scripted.Named("edit", map[string]any{"path": "lines", "old_string": "0\n", "new_string": strings.Repeat("0", 500) + "\n", "replace_all": true})))
	const script = `cd "$0" && seq 1000 >lines && { cat /dev/zero >filler; dsh-gateway run -p spawn --permission danger-full-access Grow. && seq 1000 | cmp - lines && ls -A; }`
	said := w.launch(w.Command(w.ctx, "bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", small, "sh", "-c", script, small)).exits(0)
	equal(w, "refusals", strings.Count(said, "was left as it was"), 2)
	equal(w, "nothing is left over", strings.HasSuffix(said, "\nfiller\nlines\n"), true)
}
