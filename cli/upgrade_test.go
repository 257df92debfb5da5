package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// old is the name under which a world has the program of the first release.
const old = "old-gateway"

func (w *world) withFirstRelease() *world {
	_, program := scratchtest.FirstRelease(w.t)
	w.must(os.Symlink(program, filepath.Join(w.Bin, old)))
	return w
}

func (w *world) runOld(args ...string) string {
	w.t.Helper()
	return strings.TrimSpace(w.launch(w.Command(w.ctx, old, args...)).exits(0))
}

func TestAnUpgradeHarmsNothingThatTheFirstReleaseStoredOrRuns(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{
		"Edit.": relay(scripted.Shell("echo edited > made.txt")), "Remember plum.": say("I will."), "Recall.": say("It was a fruit."),
		"Take your time.": sayAfter(release, "Worth the wait."),
	}).withFirstRelease()
	stored := []string{
		w.runOld("start", "-p", "codex", "--worktree", "--permission", "workspace-write", "Edit."),
		w.runOld("start", "-p", "claude-code", "Remember plum."),
		w.runOld("start", "-p", "dsh", "Remember plum."),
	}
	w.runOld(append([]string{"wait"}, stored...)...)
	readings := map[[2]string]string{{"diff", stored[0]}: w.runOld("diff", "--json", stored[0])}
	for _, id := range stored {
		for _, command := range []string{"show", "logs"} {
			readings[[2]string{command, id}] = w.runOld(command, "--json", id)
		}
	}
	live := w.runOld("start", "-p", "codex", "Take your time.")
	w.asked("Take your time.")
	cmd := w.Command(w.ctx, old, "mcp", "-p", "spawn")
	host, err := cmd.StdinPipe()
	w.must(err)
	door := w.launch(cmd)
	ask := func(request, answer string) {
		_, err := fmt.Fprintln(host, request)
		w.must(err)
		door.prints(answer)
	}
	ask(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host"}}}`, `"id":1`)

	// The first of these commands migrates the store.
	for read, was := range readings {
		equal(w, fmt.Sprint(read), strings.TrimSpace(w.run(read[0], "--json", read[1])), was)
	}
	keyed := w.start("-p", "spawn", "--key", "k", "Remember plum.")
	w.run("wait", keyed)
	close(release)
	equal(w, "the old owner's answer", w.run("wait", live), "Worth the wait.\n")
	ask(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"subagent","arguments":{"description":"A task","prompt":"Recall."}}}`, `"id":2`)
	w.contains(door.stdout.String(), "It was a fruit.")

	for _, id := range stored[1:] {
		w.run("send", id, "--wait", "Recall.")
		equal(w, "the history of "+id, w.lastRequest().Contains("Remember plum."), true)
	}
	w.run("send", stored[0], "--wait", "Recall.")
	w.run("apply", stored[0])
	equal(w, "the applied file", output(w.Path("made.txt")).String(), "edited\n")
	equal(w, "the old program's resume of a new child", w.runOld("send", keyed, "--wait", "Recall."), "It was a fruit.")
	equal(w, "the key after that", w.start("-p", "spawn", "--key", "k", "Recall."), keyed)

	backup, restored := filepath.Join(w.GatewayHome, "state.db.format-1"), filepath.Join(w.Dir, "restored")
	w.must(w.WriteFile(filepath.Join(restored, "state.db"), output(backup).String()))
	equal(w, "children in the backup", len(decode[[]seam.Child](w, w.runOld("ls", "--json", "--home", restored))), 4)
	w.run("prune", "--older-than", "0")
	equal(w, "the backup after a prune", output(backup).String(), "")
}

func TestAGatewayInsideAChildReachesAnOwnerOfAnotherRelease(t *testing.T) {
	w := newWorld(t, cues{
		"Use the new one.": relay(scripted.Shell("dsh-gateway run -p spawn Answer."), scripted.Shell("dsh-gateway run -p spawn --key k Answer.")),
		"Use the old one.": relay(scripted.Shell(old + " run -p spawn Answer.")),
		"Answer.":          say("From below."),
	}).withFirstRelease()
	w.configure("maxDepth: 2")
	w.contains(w.runOld("run", "-p", "spawn", fullAccess, "Use the new one."), "From below.", "UNSUPPORTED_CAPABILITY", "an older dsh-gateway")
	w.contains(w.run("run", "-p", "spawn", fullAccess, "Use the old one."), "From below.")
	equal(w, "children", w.lineage(), "spawn@1 spawn@2 spawn@1 spawn@2")
}

func TestAStoreWithNoRoomForItsBackupCanStillBeListedAndPruned(t *testing.T) {
	w := newWorld(t, cues{"Talk.": say(strings.Repeat("words ", 400_000))}).withFirstRelease()
	w.must(os.MkdirAll(w.GatewayHome, 0o700))
	const script = `set -e; old-gateway run -q -p spawn Talk. >/dev/null
cat /dev/zero >"$0/filler" || truncate -s -1M "$0/filler"
dsh-gateway ls; dsh-gateway prune --older-than 0; echo "KiB: $(du -k "$0/state.db" | cut -f1)"`
	said := w.launch(w.Command(w.ctx, "bwrap", "--dev-bind", "/", "/", "--size", fmt.Sprint(24<<20), "--tmpfs", w.GatewayHome, "sh", "-c", script, w.GatewayHome)).exits(0)
	w.contains(said, "Talk.", "children deleted: 1")
	_, size, _ := strings.Cut(said, "KiB: ")
	equal(w, "the store has shrunk, to "+size, decode[int](w, size) < 500, true)
}

func TestTheFirstReleaseNeverDropsACheckOrASchemaUnseen(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Take your time.": sayAfter(release, "Done."), "Count.": say("Three or so.")}).withFirstRelease()
	w.must(w.WriteFile("schema.json", countSchema))
	live := w.runOld("start", "-p", "spawn", "Take your time.")
	send := w.spawn("send", "--wait", "--schema", "schema.json", live, "Count.")
	send.prints("accepted message")
	close(release)
	equal(w, "the answer", send.exits(exitFailed), "")
	w.contains(send.stderr.String(), "ignored its schema")

	checked := w.start("-p", "spawn", "--verify", "true", "Count.")
	w.run("wait", checked)
	w.launch(w.Command(w.ctx, old, "send", checked, "Count.")).exits(exitRefused)
}
