package cli

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const mayWrite = "--permission=workspace-write"

func (w *world) checkout(files ...string) gittest.Dir {
	return gittest.Dir{T: w.t, Path: w.Path("")}.Init(files...)
}

func filesOf(result seam.Result) string {
	var files []string
	for _, file := range result.Worktree.Files {
		files = append(files, file.Status+" "+file.Path)
	}
	return strings.Join(files, ", ")
}

func TestTwoChildrenEditOneFileInADirtyRepository(t *testing.T) {
	// Each looks around with git, edits, and tries to commit, which its sandbox forbids.
	work := func(edit string) scripted.Script {
		return relay(scripted.Shell(edit + "; git status --short; git diff; git log --format=subject:%s; git -c user.name=A -c user.email=a@example.com commit -qam Mine"))
	}
	w := newWorld(t, cues{
		"Say heron.": work("sed -i.log s/bird/heron/ notes.txt; echo fish > diet.txt"),
		"Say egret.": work("sed -i.log s/bird/egret/ notes.txt; rm draft.txt"),
		"Take long.": relay(scripted.Shell("echo more > late.txt; " + longCommand)),
	})
	checkout := w.checkout("notes.txt", "bird\n", ".gitignore", "*.log\n")
	checkout.Write("notes.txt", "bird\nstaged\n")
	checkout.Git("add", "notes.txt")
	checkout.Write("notes.txt", "bird\nstaged\ndirty\n", "draft.txt", "untracked\n")
	before, repository := checkout.Picture(), checkout.Sub(".git").Picture()

	ids := []string{w.start("-p", "codex", "--worktree", mayWrite, "Say heron."), w.start("-p", "claude-code", "--worktree", mayWrite, "Say egret.")}
	for i, want := range []struct{ files, line, other string }{
		{"added diet.txt, modified notes.txt", "+heron", "+fish"},
		{"deleted draft.txt, modified notes.txt", "+egret", "-untracked"},
	} {
		result := decode[seam.Result](w, w.run("wait", "--json", ids[i]))
		equal(w, "the files", filesOf(result), want.files)
		equal(w, "the head", result.Worktree.Head, checkout.Git("rev-parse", "HEAD"))
		equal(w, "the base", gittest.Dir{T: t, Path: result.Worktree.Path}.Git("show", result.Worktree.Base+":notes.txt"), "bird\nstaged\ndirty")
		w.contains(result.Output, " M notes.txt", want.line, "subject:First")
		w.contains(w.run("diff", ids[i]), "-bird\n"+want.line+"\n staged\n dirty\n", want.other)
	}

	// Claude Code's sandbox has its placeholders in the worktree now, and a kill leaves them there.
	w.run("send", ids[1], "Take long.")
	w.running(longCommand)
	during := decode[seam.Changes](w, w.run("diff", "--json", ids[1]))
	equal(w, "a placeholder", gittest.Dir{T: t, Path: during.Path}.Read(".bashrc"), "")
	equal(w, "the files during a command", filesOf(seam.Result{Worktree: &during.Worktree}), "deleted draft.txt, added late.txt, modified notes.txt")
	w.spawn("apply", ids[1]).exits(exitUsage)
	w.run("stop", ids[1])
	equal(w, "the patch after a stop", w.run("diff", ids[1]), during.Patch)
	equal(w, "the checkout before apply", checkout.Picture(), before)

	w.contains(w.run("apply", ids[0]), "added    diet.txt")
	checkout.Expect("notes.txt", "heron\nstaged\ndirty\n", "diet.txt", "fish\n")
	applied := checkout.Picture()
	w.contains(w.spawn("apply", "--json", ids[1]).exits(exitRefused), "CONFLICT", "notes.txt")
	equal(w, "the checkout after a conflict", checkout.Picture(), applied)
	equal(w, "the repository", checkout.Sub(".git").Picture(), repository)

	pruned := decode[seam.Pruned](w, w.run("prune", "--json", "--older-than=0"))
	equal(w, "what was pruned, and what spared", strings.Join(append(pruned.Deleted, pruned.Unapplied...), " "), strings.Join(ids, " "))
	equal(w, "the patch that was spared", w.run("diff", ids[1]), during.Patch)
}

func TestAChildWritesOnlyWhereItIsSent(t *testing.T) {
	w := newWorld(t, cues{"Write.": relay(scripted.Shell("echo here > out.txt"))})
	a, b := gittest.Dir{T: t, Path: w.Path("")}, gittest.New(t, "sub/first", "1")
	w.spawn("run", "-p", "spawn", mayWrite, "--cwd", b.Join("missing"), "Write.").exits(exitUsage)
	w.contains(w.spawn("run", "--json", "-p", "spawn", "--cwd", w.Home, "--worktree", "Write.").exits(exitUsage), "not in a git checkout")
	equal(w, "model requests after the refusals", len(w.Model.Requests()), 0)

	w.run("run", "-p", "spawn", mayWrite, "--cwd", b.Path, "Write.")
	result := decode[seam.Result](w, w.run("run", "--json", "-p", "spawn", mayWrite, "--cwd", b.Join("sub"), "--worktree", "Write."))
	b.Expect("out.txt", "here\n", "sub/out.txt", gittest.Gone)
	w.run("apply", result.ID)
	b.Expect("sub/out.txt", "here\n")
	a.Expect("out.txt", gittest.Gone, "sub/out.txt", gittest.Gone)
}

func TestCompare(t *testing.T) {
	w := newWorld(t, cues{
		"Look.":  say("Seen."),
		"Write.": relay(scripted.Shell("echo new > notes.txt")),
		"Fail.":  scripted.Steps(scripted.Fail(400, "No.")),
		"Hang.":  scripted.Steps(scripted.Hang("So far.")),
	})
	checkout := w.checkout("notes.txt", "old\n")
	compare := func(args ...string) *process {
		return w.spawn(append([]string{"compare", "-p", "spawn", "-p", "spawn"}, args...)...)
	}
	w.spawn("compare", "-p", "spawn", "Look.").exits(exitUsage)
	w.contains(compare("--json", "-p", "nobody", "Look.").exits(exitRefused), "NO_PROVIDER")
	w.contains(compare("--json", "-p", "fork", mayWrite, "Look.").exits(exitUsage), "parent's conversation")
	equal(w, "model requests after the refusals", len(w.Model.Requests()), 0)
	equal(w, "children after the refusals", len(w.children()), 0)

	readers := decode[[]seam.Result](w, compare("--json", "--fallback=spawn", "Look.").exits(0))
	equal(w, "results", len(readers), 2)
	for _, result := range readers {
		equal(w, "a reader's answer and place", result.Output+result.Workspace, "Seen."+checkout.Path)
	}
	table := compare(mayWrite, "Write.").exits(0)
	w.contains(table, "PROVIDER", "COST", "completed", "dsh-gateway apply")
	equal(w, "writers with a change", strings.Count(table, "modified notes.txt"), 2)
	equal(w, "rows that count one file", strings.Count(table, "  1\n"), 2)
	checkout.Expect("notes.txt", "old\n")
	w.contains(compare("Fail.").exits(exitFailed), "error (model)")

	hanging := compare("--json", mayWrite, "Hang.")
	w.until("both starts", func() bool { return strings.Count(hanging.stderr.String(), "started") == 2 })
	w.must(hanging.Process.Signal(syscall.SIGINT))
	for _, result := range decode[[]seam.Result](w, hanging.exits(exitAborted)) {
		equal(w, "the outcome", result.StopReason, seam.Aborted)
		_, err := os.Stat(result.Worktree.Path)
		equal(w, "an unchanged worktree has gone", os.IsNotExist(err), true)
	}
}
