package proc

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// setsid stands in for the program, which macOS lacks.
const setsid = `setsid() { exec perl -MPOSIX -e 'setsid; exec @ARGV' -- "$@"; }; `

// A keeper is a value of keeperVariable.
type keeper string

const subreaper keeper = "subreaper"

func forEachKeeper(t *testing.T, test func(*testing.T, keeper)) {
	t.Parallel()
	for _, k := range []keeper{subreaper, portableKeeper} {
		if k == portableKeeper || runtime.GOOS == "linux" {
			t.Run(string(k), func(t *testing.T) {
				t.Parallel()
				test(t, k)
			})
		}
	}
}

func (k keeper) shell(t *testing.T, script string, command Command) *Process {
	t.Helper()
	command.Argv = []string{"/bin/sh", "-c", setsid + script}
	command.Env = append(command.Env, "PATH=/usr/bin:/bin", keeperVariable+"="+string(k))
	p, err := Start(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func readPID(t *testing.T, r io.Reader) int {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestReadReportsHowTheProgramEnded(t *testing.T) {
	forEachKeeper(t, func(t *testing.T, k keeper) {
		for script, want := range map[string]string{
			"echo out":                          "",
			"echo out; echo broken >&2; exit 3": "exit status 3: broken",
			"echo out; kill -9 $$":              "signal: killed",
			"echo out; kill -9 $PPID; read _":   "its keeper was killed",
		} {
			out, err := io.ReadAll(k.shell(t, script, Command{}))
			got := ""
			if err != nil {
				got = err.Error()
			}
			if string(out) != "out\n" || got != want {
				t.Errorf("%s: read %q, %q; want \"out\\n\", %q", script, out, got, want)
			}
		}
	})
}

func TestMissingProgram(t *testing.T) {
	p, err := Start(Command{Argv: []string{"/no/such/program"}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = p.Close() }()
	if _, err := io.ReadAll(p); err == nil || !strings.Contains(err.Error(), `cannot run "/no/such/program"`) {
		t.Errorf("read ended with %v", err)
	}
}

func TestNothingIsInherited(t *testing.T) {
	t.Setenv("OWNER_ONLY", "1")
	p, err := Start(Command{Argv: []string{"/usr/bin/env"}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = p.Close() }()
	if out, err := io.ReadAll(p); len(unmarked(strings.Fields(string(out)))) > 0 || err != nil {
		t.Errorf("the program saw %q, %v", out, err)
	}
}

func TestCloseEndsEveryDescendant(t *testing.T) {
	const sleeper = `sh -c 'echo $$; exec sleep 600'`
	forEachKeeper(t, func(t *testing.T, k keeper) {
		scripts := map[string]string{
			"in a session of its own":  `(setsid ` + sleeper + ` &); exec sleep 600`,
			"deaf to SIGTERM":          `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`,
			"stopped":                  `sh -c 'echo $$; kill -STOP $$' & wait`,
			"whose keeper is stopped":  `kill -STOP $PPID; echo $$; exec sleep 600`,
			"left behind":              `(setsid sh -c 'sleep 600 & echo $!'); true`,
			"with no environment":      `(env -i ` + sleeper + ` &); read _`,
			"that outlives its parent": `(trap "" TERM; setsid env -i ` + sleeper + `) & wait`,
		}
		if k == subreaper {
			scripts["that leaves no trace"] = `(setsid env -i ` + sleeper + ` &); read _`
		}
		// All start at once, as most of the time goes into waiting.
		var closing sync.WaitGroup
		defer closing.Wait()
		for name, script := range scripts {
			p := k.shell(t, script, Command{})
			pid := readPID(t, p)
			closing.Go(func() {
				if _ = p.Close(); isRunning(pid) {
					t.Errorf("a process %s outlived Close", name)
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			})
		}
	})
}

func TestCloseSparesAnotherKeepersTree(t *testing.T) {
	first := keeper(portableKeeper).shell(t, `echo $`+keptVariable+`; read _`, Command{})
	mark, err := bufio.NewReader(first).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	// A child that is started from inside another may be given that one's environment.
	inherited := Command{Env: []string{keptVariable + "=" + strings.TrimSpace(mark)}}
	pid := readPID(t, keeper(portableKeeper).shell(t, `echo $$; read _`, inherited))
	if _ = first.Close(); !isRunning(pid) {
		t.Error("the other keeper's program was ended")
	}
}

func TestAKilledKeepersTreeIsFoundByItsMark(t *testing.T) {
	tier.Default(t)
	forEachKeeper(t, func(t *testing.T, k keeper) {
		mark := "MARK=" + t.TempDir()
		marked := Command{Env: []string{mark}, Mark: mark}
		sibling := readPID(t, k.shell(t, `echo $$; read _`, marked))
		for name, script := range map[string]string{
			"deaf to SIGTERM":         `trap "" TERM; echo $$; exec sleep 600`,
			"in a session of its own": `setsid sh -c 'echo $$; exec sleep 600' & wait`,
			"below one with the mark": `trap "" TERM; env -i A=1 sh -c 'echo $$; exec sleep 600' & wait`,
		} {
			p := k.shell(t, script, marked)
			pid := readPID(t, p)
			_ = p.keeper.Kill()
			if _ = p.Close(); isRunning(pid) {
				t.Errorf("a process %s outlived Close", name)
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		if !isRunning(sibling) {
			t.Error("a process that has its own keeper was killed")
		}
	})
}

func TestKeeperHoldsTheLeaseAndDoesNotPassItOn(t *testing.T) {
	forEachKeeper(t, func(t *testing.T, k keeper) {
		path := filepath.Join(t.TempDir(), "lease")
		lease, err := NewLease(path)
		if err != nil {
			t.Fatal(err)
		}
		p := k.shell(t, `[ -e /dev/fd/5 ] && echo leaked; echo $$; read _`, Command{Lease: lease})
		readPID(t, p)
		_ = lease.Close()
		if !Held(path) {
			t.Error("the lease is free while the program runs")
		}
		_ = p.Close()
		if Held(path) {
			t.Error("the lease is held after the tree has gone")
		}
		if err := os.Remove(path); err != nil || Held(path) {
			t.Errorf("a missing lease is held (%v)", err)
		}
	})
}

func TestTailKeepsWholeLines(t *testing.T) {
	var end tail
	_, _ = io.WriteString(&end, strings.Repeat("x", 3*tailBytes)+"\nlast\n")
	if got := end.lastLines(); got != "last" {
		t.Errorf("lastLines() = %q", got)
	}
}
