package proc

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func shell(t *testing.T, script string, lease *Lease) *Process {
	t.Helper()
	p, err := Start(Command{Argv: []string{"/bin/sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin"}, Lease: lease})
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
	for script, want := range map[string]string{
		"echo out":                          "",
		"echo out; echo broken >&2; exit 3": "exit status 3: broken",
		"echo out; kill -9 $$":              "signal: killed",
		"echo out; kill -9 $PPID; read _":   "its keeper was killed",
	} {
		out, err := io.ReadAll(shell(t, script, nil))
		got := ""
		if err != nil {
			got = err.Error()
		}
		if string(out) != "out\n" || got != want {
			t.Errorf("%s: read %q, %q; want \"out\\n\", %q", script, out, got, want)
		}
	}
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
	if out, err := io.ReadAll(p); len(out) > 0 || err != nil {
		t.Errorf("the program saw %q, %v", out, err)
	}
}

func TestCloseEndsEveryDescendant(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has subreapers")
	}
	for name, script := range map[string]string{
		"in a session of its own": `(setsid sh -c 'echo $$; exec sleep 600' &); exec sleep 600`,
		"deaf to SIGTERM":         `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`,
		"stopped":                 `sh -c 'echo $$; kill -STOP $$' & wait`,
		"whose keeper is stopped": `kill -STOP $PPID; echo $$; exec sleep 600`,
		"left behind":             `setsid sleep 600 & echo $!`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := shell(t, script, nil)
			pid := readPID(t, p)
			_ = p.Close()
			if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Errorf("process %d outlived Close: %v", pid, err)
			}
		})
	}
}

func TestAKilledKeepersTreeIsFoundByItsMark(t *testing.T) {
	tier.Default(t)
	if runtime.GOOS != "linux" {
		t.Skip("needs setsid")
	}
	mark := "MARK=" + t.TempDir()
	start := func(script string) (*Process, int) {
		p, err := Start(Command{Argv: []string{"/bin/sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin", mark}, Mark: mark})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = p.Close() })
		return p, readPID(t, p)
	}
	// A zombie has no environment, and nothing may be there to collect one.
	lives := func(pid int) bool { return environmentOf(pid)[0] != "" }
	_, sibling := start(`echo $$; read _`)
	for name, script := range map[string]string{
		"deaf to SIGTERM":         `trap "" TERM; echo $$; exec sleep 600`,
		"in a session of its own": `setsid sh -c 'echo $$; exec sleep 600' & wait`,
		"below one with the mark": `trap "" TERM; env -i A=1 sh -c 'echo $$; exec sleep 600' & wait`,
	} {
		p, pid := start(script)
		_ = p.keeper.Kill()
		if _ = p.Close(); lives(pid) {
			t.Errorf("a process %s outlived Close", name)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	if !lives(sibling) {
		t.Error("a process that has its own keeper was killed")
	}
}

func TestKeeperHoldsTheLeaseAndDoesNotPassItOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lease")
	lease, err := NewLease(path)
	if err != nil {
		t.Fatal(err)
	}
	p := shell(t, `[ -e /dev/fd/5 ] && echo leaked; echo $$; read _`, lease)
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
}

func TestTailKeepsWholeLines(t *testing.T) {
	var end tail
	_, _ = io.WriteString(&end, strings.Repeat("x", 3*tailBytes)+"\nlast\n")
	if got := end.lastLines(); got != "last" {
		t.Errorf("lastLines() = %q", got)
	}
}
