package cli

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// owners returns the process ids of the detached owners.
func (w *world) owners() (pids []int) {
	w.t.Helper()
	live, err := w.Processes()
	w.must(err)
	for _, p := range live {
		if strings.Contains(p.Command, " own --home ") {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// threads returns one field of the status of each of a process's threads.
func threads(pid int, field string) (values []string) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, file := range files {
		if _, rest, found := strings.Cut(output(file).String(), "\n"+field+":"); found {
			values = append(values, strings.Fields(rest)[0])
		}
	}
	return values
}

func (w *world) signal(signal syscall.Signal, pids ...int) {
	w.t.Helper()
	for _, pid := range pids {
		w.must(syscall.Kill(pid, signal))
		w.until(signal.String(), func() bool {
			return !slices.ContainsFunc(threads(pid, "State"), func(state string) bool { return (state == "T") == (signal == syscall.SIGCONT) })
		})
	}
}

// ticker is an ACP agent that streams without end.
const ticker = `read -r _; echo '{"id":0,"result":{"protocolVersion":1}}'
read -r _; echo '{"id":1,"result":{"sessionId":"s"}}'
read -r _; while sleep 0.005; do
echo '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"tick "}}}}'
done`

func TestCtrlZNeverSuspendsARunThatHoldsTheStore(t *testing.T) {
	w := newWorld(t, nil)
	w.must(w.WriteFile("ticker", ticker))
	w.configure(fmt.Sprintf("providers: {ticker: {kind: acp, command: [sh, %q]}}", w.Path("ticker")))
	run := w.spawn("run", "-p", "ticker", "--events", "Stream.")
	run.prints("tick")
	db, err := sql.Open("sqlite", filepath.Join(w.GatewayHome, "state.db"))
	w.must(err)
	defer func() { w.must(db.Close()) }()
	for i := range 100 {
		printed := len(run.stdout.String())
		w.until("more of the stream", func() bool { return len(run.stdout.String()) > printed })
		w.signal(syscall.SIGTSTP, run.Process.Pid)
		if _, err := db.Exec("BEGIN IMMEDIATE; ROLLBACK"); err != nil {
			t.Fatalf("at Ctrl-Z number %d: %v", i+1, err)
		}
		w.signal(syscall.SIGCONT, run.Process.Pid)
	}
}

func TestCtrlZIsIgnoredWhereNoShellCouldContinue(t *testing.T) {
	w := newWorld(t, cues{"Wait.": scripted.Steps(scripted.Hang(""))})
	id := w.start("-p", "spawn", "Wait.")
	w.must(syscall.Kill(w.owners()[0], syscall.SIGTSTP)) // An owner has a session of its own.
	w.run("stop", id)
}

func TestAnAnswerThatCameWhileItsOwnerSleptIsNoTimeout(t *testing.T) {
	tier.All(t)
	const limit = 6 * time.Second
	release := make(chan struct{})
	w := newWorld(t, cues{"Answer": func(*scripted.Request) scripted.Reply {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return scripted.Say(flood)
	}})
	w.configure(fmt.Sprintf("providers: {spawn: {silenceTimeout: %v}}", limit))
	var ids []string
	var asleep []int
	for i := range 4 {
		prompt := fmt.Sprint("Answer ", i)
		ids = append(ids, w.start("-p", "spawn", "--timeout", limit.String(), prompt))
		w.asked(prompt)
		asleep = w.owners()
		w.signal(syscall.SIGSTOP, asleep...)
	}
	close(release)
	time.Sleep(limit + time.Second) // What is tested is that this much time passes.
	for _, pid := range asleep {
		w.must(syscall.Kill(pid, syscall.SIGCONT))
	}
	for _, id := range ids {
		equal(w, "the answer is whole", w.run("wait", id) == flood+"\n", true)
	}
}

func TestAClientThatStopsReadingDelaysNeitherStopNorTimeout(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for _, door := range []string{"acp", "sdk"} {
		for _, ending := range []string{"stop", "timeout"} {
			t.Run(door+" "+ending, func(t *testing.T) {
				w := newWorld(t, cues{"Flood.": scripted.Steps(scripted.Hang(flood + flood))})
				w.stallClientOf(door, "-p", "codex", "--timeout", map[string]string{"stop": "1h", "timeout": "10s"}[ending])
				id := w.children()[0].ID
				if ending == "stop" {
					w.run("stop", id)
					equal(w, "the stop reason", w.children()[0].StopReason, seam.Aborted)
					w.must(w.WaitGone(w.ctx, "dsh-gateway-keeper"))
					return
				}
				w.until("the turn's end", func() bool { return w.children()[0].StopReason != "" })
				equal(w, "the failure", decode[seam.Detail](w, w.run("show", "--json", id)).Result.Failure, seam.FailureTimeout)
			})
		}
	}
}

func TestChildrenThatOnlyWaitLetTheirOwnersSleep(t *testing.T) {
	w := newWorld(t, cues{"Wait.": scripted.Steps(scripted.Hang(""))})
	var ids []string
	for range 8 {
		ids = append(ids, w.start("-p", "spawn", "Wait."))
	}
	owners := w.owners()
	equal(w, "owners", len(owners), len(ids))
	wakeUps := func() (total int) {
		for _, pid := range owners {
			for _, count := range threads(pid, "voluntary_ctxt_switches") {
				n, _ := strconv.Atoi(count)
				total += n
			}
		}
		return total
	}
	// An owner that polls has 100 a second at the least, however slow the machine.
	w.until("a quiet second", func() bool {
		before := wakeUps()
		time.Sleep(time.Second)
		return wakeUps()-before < 30*len(owners)
	})
	w.run("stop", ids[0])
}
