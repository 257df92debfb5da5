package cli

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// subscribe has Claude Code use a made-up subscription, as only one of those has a quota.
func (w *world) subscribe() {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") })
	w.Env = append(w.Env, "CLAUDE_CODE_OAUTH_TOKEN=made-up-subscription")
}

// quotaHeaders are those of both vendors, for a window of five hours.
func quotaHeaders(percent int, resets time.Time) http.Header {
	at, status := []string{fmt.Sprint(resets.Unix())}, map[bool]string{false: "allowed", true: "rejected"}[percent == 100]
	return http.Header{
		"X-Codex-Primary-Used-Percent": {fmt.Sprint(percent)}, "X-Codex-Primary-Window-Minutes": {"300"}, "X-Codex-Primary-Reset-At": at,
		"Anthropic-Ratelimit-Unified-5h-Utilization": {fmt.Sprint(float64(percent) / 100)}, "Anthropic-Ratelimit-Unified-5h-Reset": at,
		"Anthropic-Ratelimit-Unified-Status": {status}, "Anthropic-Ratelimit-Unified-Reset": at, "Anthropic-Ratelimit-Unified-Representative-Claim": {"five_hour"},
	}
}

func TestQuotaShowsInUsageAndDoctor(t *testing.T) {
	tier.All(t)
	forEachProvider(t, func(t *testing.T, provider string) {
		resets := time.Now().Add(time.Hour).Truncate(time.Second)
		w := newWorld(t, cues{"Hello.": scripted.Steps(scripted.Reply{Text: "Hi.", Header: quotaHeaders(42, resets)})})
		w.subscribe()
		w.run("run", "-p", provider, "Hello.")
		w.run("rm", w.children()[0].ID)
		quota := decode[seam.Spending](w, w.run("usage", "--json")).Quota
		equal(w, "windows", len(quota), 1)
		equal(w, "the window", quota[0].QuotaWindow, seam.QuotaWindow{Name: "5h", UsedPercent: 42, ResetsAt: resets.UTC()})
		w.contains(w.run("usage"), "QUOTA", "42% used at", "resets at")
		w.contains(findings(decode[health](w, w.run("doctor", "--json", provider)).Providers)[provider+" quota"], "ok: 5h: 42% used")
	})
}

func TestAChildSitsOutARateLimitWithNoRuntime(t *testing.T) {
	tier.All(t)
	forEachProvider(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"has now lifted": say("Finished.")})
		w.subscribe()
		resets := sync.OnceValue(func() time.Time { return time.Now().Add(10 * time.Second).Truncate(time.Second) })
		w.on("Count once.", func(r *scripted.Request) scripted.Reply {
			if r.Step() == 0 {
				return scripted.Do(scripted.Shell("echo one >> count; echo counted"))
			}
			return scripted.Reply{Status: http.StatusTooManyRequests, Code: "usage_limit_reached", Header: quotaHeaders(100, resets())}
		})
		run := w.spawn("run", "-p", provider, "--permission", "workspace-write", "--wait-for-quota", "1m", "Count once.")
		run.prints("Waiting for the rate limit to lift")
		live, err := w.Processes()
		w.must(err)
		equal(w, "what runs", fmt.Sprint(len(live), " ", filepath.Base(strings.Fields(live[0].Command)[0])), "1 dsh-gateway")

		w.contains(run.exits(0), "Finished.")
		equal(w, "it went on too soon", time.Now().Before(resets()), false)
		last := w.lastRequest()
		equal(w, "the same conversation", last.Said(scripted.User, "Count once.") && last.Said(scripted.ToolResult, "counted"), true)
		equal(w, "the work", w.contentOf(w.Path("count")), "one\n")
	})
}

func TestAKilledWaitForQuotaIsACrashThatCanBeResumed(t *testing.T) {
	tier.All(t)
	forEachProvider(t, func(t *testing.T, provider string) {
		limited := scripted.Reply{Status: http.StatusTooManyRequests, Code: "usage_limit_reached", Header: quotaHeaders(100, time.Now().Add(time.Hour))}
		w := newWorld(t, cues{"Begin.": scripted.Steps(limited), "Go on.": say("Finished.")})
		w.subscribe()
		id := w.start("-p", provider, "--wait-for-quota", "2h", "Begin.")
		w.until("the wait", func() bool { return w.children()[0].State == seam.Waiting })
		w.kill(func(scratch.Process) bool { return true })
		w.nothingRuns()
		equal(w, "the failure", decode[seam.Detail](w, w.run("show", "--json", id)).Result.Failure, seam.FailureCrash)

		w.run("send", id, "Go on.")
		w.contains(w.run("wait", id), "Finished.")
		equal(w, "the same conversation", w.lastRequest().Said(scripted.User, "Begin."), true)
	})
}

func TestOnSettleRunsForTheTopOfEachTree(t *testing.T) {
	w := newWorld(t, cues{"Help.": say("Helped.")})
	w.on("Lead.", relay(w.delegate("subagent_spawn", "Help.")))
	w.configure(`{maxDepth: 2, onSettle: [sh, -c, '{ echo "$DSH_GATEWAY_ID $DSH_GATEWAY_STOP_REASON $1"; cat; } >> settled', sh, "$(literal)"]}`)
	id := w.start("-p", "spawn", "Lead.")
	w.nothingRuns()
	line, input, _ := strings.Cut(w.contentOf(filepath.Join(w.GatewayHome, "settled")), "\n")
	equal(w, "its variables and argument", line, id+" completed $(literal)")
	w.contains(decode[seam.Result](w, input).Output, "Helped.")

	w.configure("onSettle: [no-such-program]")
	run := w.spawn("run", "-p", "spawn", "Help.")
	w.contains(run.exits(0)+run.stderr.String(), "Helped.", "onSettle failed", "no-such-program")
	w.contains(w.run("doctor", "spawn"), "onSettle", "cannot be run")
}
