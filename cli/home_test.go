package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAChildEndsWhenItsFilesAreDeleted(t *testing.T) {
	tier.All(t)
	t.Parallel()
	begin := func(t *testing.T, deleted string) (w *world, id string) {
		w = newWorld(t, cues{"Loop.": scripted.Steps(scripted.Do(scripted.Shell(longCommand)), scripted.Hang(""))})
		id = w.start("-p", "codex", fullAccess, "Loop.")
		w.running(longCommand)
		w.until("the deletion", func() bool { return os.RemoveAll(filepath.Join(w.GatewayHome, deleted)) == nil })
		return w, id
	}
	t.Run("run, and then stop", func(t *testing.T) {
		w, id := begin(t, "run")
		w.run("stop", id)
		live, err := w.Processes()
		w.must(err)
		equal(w, "the command runs on", slices.ContainsFunc(live, func(p scratch.Process) bool { return strings.HasPrefix(p.Command, longCommand) }), false)
	})
	t.Run("run", func(t *testing.T) {
		w, id := begin(t, "run")
		w.nothingRuns()
		w.contains(decode[seam.Result](w, w.spawn("wait", "--json", id).exits(exitFailed)).Diagnostic, "were deleted")
	})
	t.Run("the home", func(t *testing.T) {
		w, _ := begin(t, ".")
		w.nothingRuns()
	})
}

// fullDisk runs with the home on a small file system of its own, and leaves what it
// finds in the working directory.
const fullDisk = `set -e
fill() { cat /dev/zero >>"$0/filler" 2>/dev/null || true; }
dsh-gateway run -q -p spawn Confide. >/dev/null
id=$(dsh-gateway start -p "$1" --permission danger-full-access Fill.)
dsh-gateway wait --json "$id" >result || true
fill; dsh-gateway ls --json >listed
fill; dsh-gateway prune --older-than 0 --json >pruned
du -k "$0"/state.db | cut -f1 >size
cat "$0"/state.db* | grep -c confidential >traces || true
dsh-gateway run -q -p spawn Again. >answer`

func TestAFullDiskIsNamedAndCanBeListedAndPruned(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for name, c := range map[string]struct {
		provider string
		reply    scripted.Reply
	}{
		"an answer that fits the reserve": {"spawn", scripted.Hang(strings.Repeat("x", 1<<20))},
		"a larger one":                    {"spawn", scripted.Hang(strings.Repeat("x", 9<<20))},
		"one that would use it up":        {"claude-code", scripted.Say(strings.Repeat("x", 3<<20))},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cues{"Confide.": say(strings.Repeat("confidential ", 200_000)), "Again.": say("There is room.")})
			w.on("Fill.", scripted.Steps(
				scripted.Do(scripted.Shell(fmt.Sprintf("cat /dev/zero >%s/filler", w.GatewayHome))),
				c.reply))
			w.must(os.MkdirAll(w.GatewayHome, 0o700))
			w.launch(w.Command(w.ctx, "bwrap", "--dev-bind", "/", "/", "--size", fmt.Sprint(48<<20), "--tmpfs", w.GatewayHome, "sh", "-c", fullDisk, w.GatewayHome, c.provider)).exits(0)
			found := func(name string) string { return strings.TrimSpace(output(w.Path(name)).String()) }
			w.contains(decode[seam.Result](w, found("result")).Diagnostic, "the disk is full")
			equal(w, "listed", len(decode[[]seam.Child](w, found("listed"))), 2)
			equal(w, "pruned", len(decode[seam.Pruned](w, found("pruned")).Deleted), 2)
			equal(w, "the store has shrunk from "+found("size")+" KiB", decode[int](w, found("size")) < 500, true)
			equal(w, "lines of pruned text", found("traces"), "0")
			equal(w, "the next answer", found("answer"), "There is room.")
		})
	}
}

func TestABadConfigurationHasOneCodeAtEveryDoor(t *testing.T) {
	t.Parallel()
	for door, requests := range map[string][2]string{
		"acp": {`"initialize","params":{"protocolVersion":1}`, `"session/new","params":{"cwd":"/","mcpServers":[]}`},
		"sdk": {`"no/such/method"`, `"initialize","params":{"cwd":"/","provider":"spawn","model":"any"}`},
		"mcp": {`"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host"}}`,
			`"tools/call","params":{"name":"subagent","arguments":{"description":"A task","prompt":"Go."}}`},
	} {
		t.Run(door, func(t *testing.T) {
			w := newWorld(t, nil)
			cmd := w.Command(w.ctx, "dsh-gateway", door, "-p", "spawn")
			input, err := cmd.StdinPipe()
			w.must(err)
			served := w.launch(cmd)
			for id, request := range requests {
				_, err := fmt.Fprintf(input, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", id, request)
				w.must(err)
				served.prints(fmt.Sprintf(`"id":%d`, id))
				w.configure("maxDeph: 2")
			}
			w.contains(served.stdout.String(), "INVALID_REQUEST", "maxDeph")
			w.contains(w.spawn("run", "--json", "-p", "spawn", "Go.").exits(exitUsage), "INVALID_REQUEST")
		})
	}
}

func TestWorkAndChildrenOutliveAMoveOfTheHomeAndTheCheckout(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for _, provider := range []string{"codex", "claude-code", "dsh"} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t, cues{"Begin.": relay(scripted.Shell("echo one > one")), "Go on.": relay(scripted.Shell("echo two > two; git status --short"))})
			id := w.start("-p", provider, "--worktree", "--permission", "workspace-write", "Begin.")
			w.run("wait", id)
			w.nothingRuns()
			elsewhere := filepath.Join(w.Dir, "another disk")
			w.must(os.Rename(w.GatewayHome, elsewhere))
			equal(w, "spared", fmt.Sprint(decode[seam.Pruned](w, w.run("prune", "--home", elsewhere, "--older-than", "0", "--json")).Unapplied), "["+id+"]")
			w.must(os.Symlink(elsewhere, w.GatewayHome))
			w.contains(w.run("send", id, "--wait", "Go on."), "?? one", "?? two")
			equal(w, "it remembers", w.lastRequest().Contains("Begin."), true)
			w.run("wait", id)

			renamed := w.Workspace + " renamed"
			w.must(os.Rename(w.Workspace, renamed))
			w.Workspace = renamed
			w.run("apply", id)
			equal(w, "the files", output(w.Path("one")).String()+output(w.Path("two")).String(), "one\ntwo\n")
		})
	}
}
