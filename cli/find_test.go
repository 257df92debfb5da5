package cli

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestOldWorkIsFoundRemovedAndStillCounted(t *testing.T) {
	w := newWorld(t, cues{"Where is it?": say("In the Retry loop."), "Fail.": scripted.Steps(scripted.Fail(400, "No."))})
	w.must(os.Mkdir(w.Path("sub"), 0o700))
	ids := map[string]string{}
	for _, provider := range []string{"codex", "claude-code"} {
		below := w.Command(w.ctx, "dsh-gateway", "run", "--json", "-p", provider, "Where is it?")
		below.Dir = w.Path("sub")
		ids[provider] = decode[seam.Result](w, w.launch(below).exits(0)).ID
	}
	failed := decode[seam.Result](w, w.spawn("run", "--json", "-p", "spawn", "--model", "small", "Fail.").exits(exitFailed)).ID
	listed := func(args ...string) (found string) {
		for _, child := range decode[[]seam.Child](w, w.run(append([]string{"ls", "--json"}, args...)...)) {
			found += child.ID
		}
		return found
	}
	equal(w, "all", listed(), ids["codex"]+ids["claude-code"]+failed)
	equal(w, "by state", listed("--state", "error"), failed)
	equal(w, "by answer and provider", listed("--grep", "retry LOOP", "-p", "codex"), ids["codex"])
	w.contains(w.run("ls", "--grep", "retry"), "MATCH", "In the Retry loop.", w.children()[0].Created.Local().Format(time.DateOnly))
	w.spawn("ls", "--state", "done").exits(exitUsage)

	before := decode[seam.Spending](w, w.run("usage", "--json"))
	equal(w, "models", len(before.Models), 2)
	for _, share := range before.Models {
		// Claude Code's name for a model may end with the size of its context.
		named := func(r *scripted.Request) bool { return strings.HasPrefix(share.Name, r.Model) }
		equal(w, "a request for "+share.Name, slices.ContainsFunc(w.Model.Requests(), named), true)
	}
	w.contains(w.run("rm", ids["codex"][:6], failed), "children deleted: 2")
	equal(w, "what is left", listed(), ids["claude-code"])
	w.spawn("rm", failed).exits(exitRefused)
	w.run("prune", "--older-than", "0")
	_, models, _ := strings.Cut(w.run("usage"), "MODEL")
	w.contains(models, before.Models[0].Name, before.Models[1].Name, "deleted")
	equal(w, "deleted input tokens", *decode[seam.Spending](w, w.run("usage", "--json", "--here")).Deleted.InputTokens, *before.Total.InputTokens)
}

func TestTheWinnerOfACompareGoesOnAndTheRestAreDropped(t *testing.T) {
	w := newWorld(t, cues{
		"Write.": func(r *scripted.Request) scripted.Reply {
			if r.Dialect != scripted.Responses {
				return relay(scripted.Shell("echo wrong > notes.txt"))(r)
			}
			return relay(scripted.Shell("echo new > notes.txt"))(r)
		},
		"More.": relay(scripted.Shell("echo more >> notes.txt")),
	})
	checkout := w.checkout("notes.txt", "old\n")
	compare := w.spawn("compare", "-p", "codex,spawn", mayWrite, "--verify", "grep new notes.txt || { echo 1 test failed; exit 1; }", "--verify-attempts=1", "Write.")
	w.contains(strings.Join(strings.Fields(compare.exits(exitFailed)), " "),
		"OUTCOME CHECK TIME", "completed passed on try 1", "error (verify) failed on try 1", "1 test failed worktree")
	w.contains(compare.stderr.String(), "send ID", "apply ID", "rm --force ID...")
	ids := map[string]string{}
	for _, child := range w.children() {
		ids[child.Provider] = child.ID
	}

	more := decode[seam.Result](w, w.run("send", ids["codex"], "--wait", "--json", "More."))
	equal(w, "what its next check printed", strings.TrimSpace(more.Verification.Output), "new")
	equal(w, "the winner remembers its task", w.asked("More.").Said(scripted.User, "Write."), true)
	w.run("apply", ids["codex"])
	checkout.Expect("notes.txt", "new\nmore\n")
	w.contains(w.spawn("rm", "--json", ids["spawn"]).exits(exitRefused), "CONFLICT", "unapplied work")
	w.run("rm", "--force", ids["spawn"])
	equal(w, "children that are left", len(w.children()), 1)

	w.configure("maxActiveSubagents: 1")
	crowded := w.spawn("compare", "-p", "spawn,spawn", mayWrite, "Write.")
	equal(w, "a column for no check", strings.Contains(crowded.exits(0), "CHECK"), false)
	w.contains(crowded.stderr.String(), "these children are one-shot")
}

func TestEachAnswerOfACompareMatchesItsSchema(t *testing.T) {
	tier.All(t)
	delegate := scripted.Named("codex", map[string]any{"description": "Help", "prompt": "Help.", "run_in_background": true})
	w := newWorld(t, cues{
		"Count.": scripted.Steps(scripted.Do(delegate), scripted.Answer(`{"n":1}`), scripted.Say("My helper is done.")),
		"Help.":  relay(scripted.Shell("sleep 2")), // Its notice comes after the turn that had the schema.
	})
	w.must(w.WriteFile("count.json", `{"type":"object","properties":{"n":{"type":"number"}},"required":["n"]}`))
	for _, result := range decode[[]seam.Result](w, w.run("compare", "--json", "-p", "spawn,spawn", "--max-depth=2", "--schema", "count.json", "Count.")) {
		equal(w, "the answer", string(result.Structured), `{"n":1}`)
	}
}
