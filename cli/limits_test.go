package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var outOfQuota = scripted.Reply{Status: http.StatusTooManyRequests, Code: "usage_limit_reached"}

func (w *world) requestsIn(dialect scripted.Dialect) []*scripted.Request {
	return slices.DeleteFunc(slices.Clone(w.Model.Requests()), func(r *scripted.Request) bool { return r.Dialect != dialect })
}

func TestFallbackBeforeAnyToolUseWithItsTraceAndUsage(t *testing.T) {
	const passed = "made-up-deploy-credential"
	w := newWorld(t, nil)
	w.on("Write.", byDialect(map[scripted.Dialect]scripted.Script{
		scripted.Responses: scripted.Steps(outOfQuota),
		scripted.Messages:  relay(scripted.WriteFile(w.Path("made"), "hello\n"), scripted.Shell("cat keys.txt")),
	}))
	// The credentials cross the wire, as what a command printed.
	w.Env = append(w.Env, "DEPLOY_TOKEN="+passed)
	w.configure("providers: {claude-code: {passEnv: [DEPLOY_TOKEN]}}")
	w.must(w.WriteFile("keys.txt", "ours="+scratch.AnthropicKey+" passed="+passed+" end\n"))

	result := decode[seam.Result](w, w.run("run", "--json", "-p", "codex", "--model", "only-codex-has-this", "--fallback", "claude-code",
		"--permission", "workspace-write", "--trace", "~/a trace.jsonl", "Write."))
	equal(w, "provider and permission", result.Provider+" "+string(result.Permission), "claude-code workspace-write")
	var attempts []string
	for _, attempt := range result.Attempts {
		attempts = append(attempts, fmt.Sprint(attempt.Provider, ":", attempt.StopReason, ":", attempt.Failure))
	}
	equal(w, "attempts", strings.Join(attempts, " "), "codex:error:rate-limit claude-code:completed:")
	equal(w, "the file", output(w.Path("made")).String(), "hello\n")
	equal(w, "requests at the limit", len(w.requestsIn(scripted.Responses)), 1)
	equal(w, "the fallback has Codex's model", w.lastRequest().Model == "only-codex-has-this", false)

	w.contains(w.lastRequest().LastResult(), passed, scratch.AnthropicKey)
	trace := output(w.Home + "/a trace.jsonl")
	w.contains(trace.String(), "provider codex", `"turn/start"`, "provider claude-code", "ours="+environ.Mask+" passed="+environ.Mask+" end")
	for line := range strings.Lines(trace.String()) {
		for _, secret := range []string{passed, scratch.AnthropicKey, scratch.OpenAIKey} {
			if strings.Contains(line, secret) || !json.Valid([]byte(line)) {
				t.Errorf("a line of the trace holds %s, or is not JSON: %s", secret, line)
			}
		}
	}
	info, err := os.Stat(string(trace))
	w.must(err)
	equal(w, "the trace's mode", info.Mode().Perm(), 0o600)

	spending := decode[seam.Spending](w, w.run("usage", "--json"))
	equal(w, "tokens in", *spending.Total.InputTokens, 300)
	equal(w, "tokens out", *spending.Total.OutputTokens, 60)
	equal(w, "Claude Code's cost", *spending.Total.CostUSD, *result.Usage.CostUSD)
	equal(w, "the tree", spending.Trees[0].Name, result.ID)
	w.contains(w.run("usage"), "claude-code", result.ID, "300")
}

func TestNoFallbackAfterAnEditButAForkGoesOn(t *testing.T) {
	w := newWorld(t, cues{
		"Append.":            scripted.Steps(scripted.Do(scripted.Shell("echo once >> log")), outOfQuota),
		"Continue the task.": relay(scripted.Shell("echo rest >> log")),
	})
	result := decode[seam.Result](w, w.spawn("run", "--json", "-p", "codex", "--fallback", "claude-code", "--permission", "workspace-write", "Append.").exits(exitRateLimit))
	equal(w, "the provider", result.Provider, "codex")
	equal(w, "requests to the fallback", len(w.requestsIn(scripted.Messages)), 0)

	_, command, _ := strings.Cut(result.Diagnostic, "To go on: ")
	w.launch(w.Command(w.ctx, "sh", "-c", "cd && "+command)).exits(0)
	equal(w, "the file", output(w.Path("log")).String(), "once\nrest\n")
	equal(w, "the fork knows of the edit", w.requestsIn(scripted.Messages)[0].Contains("echo once >> log"), true)
}

func TestABudgetStopsAWholeTree(t *testing.T) {
	w := newWorld(t, nil)
	w.configure("maxDepth: 2")
	w.on("Lead.", scripted.Steps(scripted.Do(w.delegate("subagent_codex", "Spend.")), scripted.Hang("")))
	w.on("Spend.", scripted.Steps(scripted.Do(scripted.Shell("true")), scripted.Hang("")))
	// Each agent spends 120 tokens and then hangs, so only their sum can end the run.
	result := decode[seam.Result](w, w.spawn("run", "--json", "-p", "spawn", "--budget-tokens", "200", "Lead.").exits(exitAborted))
	w.contains(result.Diagnostic, "240 tokens", "budget of 200")
	w.nothingRuns()
	equal(w, "the tree", w.lineage(), "spawn@1 codex@2")
	equal(w, "the child below", w.children()[1].StopReason, seam.Aborted)

	spending := decode[seam.Spending](w, w.run("usage", "--json"))
	equal(w, "providers and trees", [2]int{len(spending.Providers), len(spending.Trees)}, [2]int{2, 1})
	equal(w, "the tree's tokens in", *spending.Trees[0].Usage.InputTokens, 200)
	equal(w, "an unknown cost", spending.Total.CostUSD, nil)
	_, err := time.Parse(time.DateOnly, spending.Days[0].Name)
	w.must(err)
}
