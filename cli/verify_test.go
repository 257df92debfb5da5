package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// probe is a script that says what it can write and reach. Its arguments are a
// directory outside the workspace and the model's port.
const probe = `for place in . "$1" "$(git rev-parse --git-dir)" "${TMPDIR:-/tmp}"; do
  if (: > "$place/probed") 2> /dev/null; then printf 'writes '; else printf 'refused '; fi
done
if (: < "/dev/tcp/127.0.0.1/$2") 2> /dev/null; then printf online; else printf offline; fi
echo " [$DEEPSEEK_API_KEY]"
`

func (w *world) probeCommand() string {
	return "bash probe.sh " + w.Dir + " " + w.Model.URL[strings.LastIndex(w.Model.URL, ":")+1:]
}

func TestACheckAndAnExecAreConfinedAsTheChildIs(t *testing.T) {
	w := newWorld(t, cues{"Work.": say("Done.")})
	w.checkout("probe.sh", probe)
	for _, test := range []struct {
		options []string
		want    string
	}{
		{nil, "refused refused refused refused offline []"},
		{[]string{mayWrite}, "writes refused refused writes offline []"},
		{[]string{mayWrite, "--worktree"}, "writes refused refused writes offline []"},
		{[]string{mayWrite, "--network"}, "writes refused refused writes online []"},
		{[]string{fullAccess}, "writes writes writes writes online []"},
	} {
		result := decode[seam.Result](w, w.run(append([]string{"run", "-p", "spawn", "--json", "--verify", w.probeCommand(), "Work."}, test.options...)...))
		equal(w, "the check with "+strings.Join(test.options, " "), result.Verification.Output, test.want)
		equal(w, "exec with "+strings.Join(test.options, " "), w.run("exec", result.ID, "--", "sh", "-c", w.probeCommand()), test.want+"\n")
		_ = os.Remove(w.Path("probed"))
	}
	w.nothingRuns()
}

func TestAFailedCheckFailsTheRunAndShowsInTheLogs(t *testing.T) {
	w := newWorld(t, cues{"Work.": say("All is well."), "Your work is not done.": say("Really.")})
	run := w.spawn("run", "-p", "spawn", "--verify", `printf 'want 3\033[2J\n'; (sleep 987 &); exit 7`, "--verify-attempts", "2", "Work.")
	equal(w, "the answer", run.exits(exitFailed), "Really.\n")
	w.contains(run.stderr.String(), "want 3", "Check 2 of at most 2 failed with exit status 7", "check 2 failed")
	logs := w.run("logs", w.children()[0].ID)
	w.contains(logs, "Check 1 of at most 2 failed with exit status 7", "want 3", "Your work is not done.")
	equal(w, "whether an escape was printed", strings.Contains(logs+run.stderr.String(), "\033"), false)
	w.nothingRuns()
}

func TestExecIsTheCommandItself(t *testing.T) {
	w := newWorld(t, cues{"Work.": say("Done."), "Try exec.": nil})
	w.checkout("a.txt", "a\n")
	id := decode[seam.Result](w, w.run("run", "-p", "spawn", "--json", "--worktree", mayWrite, "Work.")).ID

	command := w.Command(w.ctx, "dsh-gateway", "exec", id, "--", "sh", "-c", `tee "$0"; echo oh >&2; exit 42`, "$(new) file")
	command.Stdin = strings.NewReader("piped\n")
	tee := w.launch(command)
	equal(w, "its output", tee.exits(42)+tee.stderr.String(), "piped\noh\n")
	w.contains(w.run("diff", id), "$(new) file", "+piped")
	w.spawn("exec", id, "--", "no-such-program").exits(127)
	w.spawn("exec", id, "ls").exits(exitUsage)

	long := w.spawn("exec", id, "--", "sh", "-c", longCommand)
	w.running(longCommand)
	w.must(long.Process.Kill())
	w.nothingRuns()

	w.on("Try exec.", relay(scripted.Shell("dsh-gateway exec "+id+" -- true")))
	w.contains(w.run("run", "-p", "spawn", fullAccess, "Try exec."), "only a person")
}

func TestSetupPreparesAWorktreeOnceAndStaysOutOfThePatch(t *testing.T) {
	w := newWorld(t, cues{"Work.": relay(scripted.Shell("cat built count; echo mine > work.txt")), "Again.": relay(scripted.Shell("cat count"))})
	w.checkout("probe.sh", probe, "lock", "old\n")
	id := w.start("-p", "spawn", "--worktree", mayWrite, "--setup", w.probeCommand()+" > built; echo once >> count; echo new > lock", "Work.")
	result := decode[seam.Result](w, w.run("wait", "--json", id))
	w.contains(result.Output, "writes refused refused writes online []\nonce")
	equal(w, "the files", filesOf(result), "added work.txt")
	equal(w, "how often it ran", strings.Count(w.run("send", "--wait", id, "Again."), "once"), 1)

	failed := w.spawn("run", "-p", "spawn", "--worktree", "--setup", "echo no such package; exit 3", "Work.")
	failed.exits(exitFailed)
	w.contains(failed.stderr.String(), "exit status 3", "no such package")
	needless := w.spawn("run", "-p", "spawn", "--setup", "true", "Work.")
	needless.exits(exitUsage)
	w.contains(needless.stderr.String(), "this child has none")

	cut := w.spawn("run", "-p", "spawn", "--worktree", "--setup", longCommand, "Work.")
	w.running(longCommand)
	w.must(cut.Process.Signal(syscall.SIGINT))
	_ = cut.Wait() // However it says so, it must leave nothing.
	w.nothingRuns()
	trees, err := filepath.Glob(filepath.Join(w.GatewayHome, "worktrees", "*"))
	w.must(err)
	equal(w, "the children", len(w.children()), 1)
	equal(w, "the worktrees", len(trees), 1)
}

func TestAKilledCheckIsFinishedByResume(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		if provider != "codex" {
			tier.All(t)
		}
		w := newWorld(t, cues{"Work.": say("First."), "Your work is not done.": say("Second.")})
		id := w.start("-p", provider, mayWrite, "--verify", "test -e killed || "+longCommand+"; test -e tried || ! touch tried", "Work.")
		w.running(longCommand)
		w.kill(func(p scratch.Process) bool { return strings.Contains(p.Command, " own") })
		w.nothingRuns()
		w.contains(w.spawn("wait", "--json", id).exits(exitFailed), `"crash"`, "while it checked the answer")

		w.must(w.WriteFile("killed", ""))
		w.run("resume", id)
		result := decode[seam.Result](w, w.run("wait", "--json", id))
		equal(w, "the answer", result.Output, "Second.")
		equal(w, "the checks", result.Verification.Attempts, 2)
		equal(w, "whether the conversation went on", w.lastRequest().Said(scripted.Assistant, "First."), true)
		equal(w, "requests to the model", len(w.Model.Requests()), 2)
	})
}

func TestASchemaHoldsForItsOwnTurn(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"codex", "claude-code", "spawn"} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t, cues{
				"Count.": scripted.Steps(scripted.Answer(`{"count":3}`)), "Chat.": say("Plain words."), "Name.": scripted.Steps(scripted.Answer(`{"bird":"heron"}`)),
			})
			w.must(w.WriteFile("count.json", countSchema))
			w.must(w.WriteFile("bird.json", `{"type":"object","properties":{"bird":{"type":"string"}},"required":["bird"]}`))
			id := w.start("-p", provider, "--schema", "count.json", "Count.")
			equal(w, "the first answer", w.run("wait", id), `{"count":3}`+"\n")
			equal(w, "the second", w.run("send", "--wait", id, "Chat."), "Plain words.\n")
			plain := w.asked("Chat.")
			equal(w, "the schema that the model was held to", string(plain.Schema), "")
			equal(w, "whether its system prompt still asks for JSON", strings.Contains(plain.System, "JSON Schema"), false)
			equal(w, "the third", w.run("send", "--wait", "--schema", "bird.json", id, "Name."), `{"bird":"heron"}`+"\n")
			equal(w, "whether it remembers", w.asked("Name.").Said(scripted.Assistant, "Plain words."), true)
		})
	}
}

// secondTry fails once, and says so in what looks like markup.
const secondTry = `test -e tried || { touch tried; echo '<b>*.o and *.js</b>'; exit 1; }`

func TestEveryDoorChecks(t *testing.T) {
	open := func(t *testing.T) (*world, string) {
		w := newWorld(t, cues{"Work.": say("First."), "Your work is not done.": say("Second.")})
		w.must(w.WriteFile("check.sh", secondTry))
		return w, "-p spawn " + mayWrite + " --verify 'sh check.sh'"
	}
	t.Parallel()
	t.Run("acp", func(t *testing.T) {
		w, options := open(t)
		c := w.acpClient(w.tappedDoor(options))
		c.session = c.call("session/new", acpParams{"cwd": w.Workspace, "mcpServers": []acpParams{}}).Result.SessionID
		turn := c.prompt("Work.", false)
		w.contains(turn.said(), "Second.")
		w.contains(turn.calls(), "in_progress execute Check 1 of at most 3: sh check.sh", "\nfailed ", "*.o and *.js", "\ncompleted ")
		c.leave()
	})
	t.Run("sdk", func(t *testing.T) {
		w, options := open(t)
		w.configure("providers:\n  door: {kind: dsh-sdk, command: [bash, -c, \"exec dsh-gateway sdk " + options + "\"], passEnv: [DEEPSEEK_API_KEY]}\n")
		equal(w, "the answer", w.run("run", "-p", "door", "Work."), "Second.\n")
	})
	t.Run("mcp", func(t *testing.T) {
		w, _ := open(t)
		d := w.connect("spawn")
		delegate := func(verify string) string {
			return d.call("subagent", map[string]any{"description": "Try", "prompt": "Work.", "verify": verify, "run_in_background": false})
		}
		w.contains(delegate("true"), "completed", `[verified: "true" passed at check 1]`, "First.")
		failed := delegate("seq 10000; false")
		w.contains(failed, "error (verify)", `9999\n10000"]`, "does not bear out:\nSecond.")
		equal(w, "whether the result is short", len(failed) < 5000, true)
		w.must(d.Close())
	})
	t.Run("page", func(t *testing.T) {
		w, _ := open(t)
		id := w.start("-p", "spawn", mayWrite, "--verify", secondTry, "Work.")
		page := w.browse()
		page.open(id)
		page.Sees(having(".result", "completed"))
		page.Shows(".entry-check small", "failed with status 1", "passed")
		page.Click(having(".entry-check summary", "Check 1"))
		page.Shows(".entry-check pre", "<b>*.o and *.js</b>")
		w.contains(strings.Join(page.Texts(".message.mail"), ""), secondTry, "\n<b>*.o and *.js</b>")
		page.view("checks", "light", 1280)
	})
}

func TestAChildInASubdirectoryOfAProject(t *testing.T) {
	w := newWorld(t, cues{"Work.": relay(scripted.Shell("echo mine > work.txt; echo x >> ../top.txt; cat ../.env"))})
	w.checkout("top.txt", "top\n", "sub/a.txt", "a\n", ".env", "hidden\n", ".claude/settings.json", `{"permissions":{"deny":["Read(./.env)"]}}`,
		".dsh-gateway.yaml", "setup: cp top.txt built\nverify: cmp top.txt built && touch sub/report.xml\n")
	child := []string{"run", "-p", "spawn", "--cwd", "sub", "--worktree", mayWrite, "Work."}
	untrusted := w.spawn(append(child, "-q")...)
	untrusted.exits(0)
	w.contains(untrusted.stderr.String(), ".dsh-gateway.yaml")

	w.run("trust", "--yes")
	run := w.spawn(child...)
	run.exits(0)
	w.contains(run.stderr.String(), "check 1 passed", `part of the change: "sub/report.xml"`, "Use --cwd DIR.", `"../.env" because of "Read(./.env)"`)

	leak := w.spawn(append(child, "--add-dir", ".")...)
	leak.exits(exitRefused)
	w.contains(leak.stderr.String(), "change your own checkout")

	w.Env = append(w.Env, "NPM_TOKEN=made-up-token")
	starved := w.spawn(append(child, "--setup", `: "${NPM_TOKEN:?}"`)...)
	starved.exits(exitFailed)
	w.contains(starved.stderr.String(), "NPM_TOKEN, which is withheld")
}
