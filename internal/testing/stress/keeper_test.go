package stress

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAKilledKeeperLeavesNothingAndTheChildResumes(t *testing.T) {
	tier.All(t)
	t.Parallel()
	// The command outlives its runtime, and no signal for a group or SIGTERM ends it.
	const stubborn = `setsid sh -c 'trap "" TERM HUP; exec sleep 987' & sleep 986`
	for _, provider := range []string{"codex", "claude-code", "spawn"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, func(r *scripted.Request) scripted.Reply {
				switch first := !r.Said(scripted.User, "Go on."); {
				case first && r.Step() == 0:
					return scripted.Do(scripted.Shell(stubborn))
				case first && provider != "spawn": // The runtime has grown tired of waiting for the command.
					return scripted.Hang("Still here.")
				}
				return scripted.Say("Gone on.")
			})
			id := ask[seam.Receipt](w, "start", "-p", provider, fullAccess, "Work.")[0].ID
			for _, command := range []string{"sleep 987", "sleep 986"} {
				_, err := w.WaitRunning(w.step(), command)
				w.must(err)
			}
			w.must(syscall.Kill(w.victims()[keeper][0], syscall.SIGKILL))

			// Only a command of spawn has a keeper, so its turn goes on.
			output, _ := w.try("wait", "--json", id)
			var result seam.Result
			if w.must(json.Unmarshal(output, &result)); (result.Failure == seam.FailureCrash) == (provider == "spawn") {
				t.Errorf("the turn ended with %+v", result.Outcome)
			}
			// From now on it can be resumed, so the old processes must be gone already. The owner may still be on its way out.
			live, err := w.Processes()
			w.must(err)
			for _, p := range live {
				if isOwner := strings.Contains(p.Command, gateway+" own "); p.Command != "" && !isOwner {
					t.Errorf("the child has settled, and %q still runs", p.Command)
				}
			}
			if got := ask[seam.Result](w, "send", id, "--wait", "Go on.")[0]; got.Output != "Gone on." {
				t.Errorf("the next turn gave %+v", got)
			}
		})
	}
}
