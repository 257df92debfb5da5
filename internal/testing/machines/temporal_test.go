package machines

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

// A fleet is a Temporal server, and a near machine whose provider fleet uses it.
type fleet struct {
	*machine
	script   scripted.Script
	port     int
	database string
	server   *exec.Cmd
}

// freePort is below those that the system hands out, so it stays free while a server restarts.
func freePort(m *machine) int {
	for {
		port := 10_000 + rand.IntN(20_000)
		if listener, err := new(net.ListenConfig).Listen(m.step(), "tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			m.must(listener.Close())
			return port
		}
	}
}

func newFleet(t testing.TB, provider string, script scripted.Script) *fleet {
	t.Helper()
	f := &fleet{machine: newMachine(t, script), script: script, database: filepath.Join(t.TempDir(), "temporal.db")}
	f.install("dsh-fleet")
	f.port = freePort(f.machine)
	f.useRow(provider, "30s")
	f.startServer()
	t.Cleanup(f.killServer)
	return f
}

func (f *fleet) address() string { return fmt.Sprint("127.0.0.1:", f.port) }

func (f *fleet) useRow(provider, heartbeat string) {
	f.configure("providers:\n  fleet: {kind: remote, provider: %s, command: [dsh-fleet, connect, --address, %q, --queue, agents, --heartbeat, %s]}\n", provider, f.address(), heartbeat)
}

// launch starts a program and returns once it has printed the words.
func launch(m *machine, cmd *exec.Cmd, words string) {
	m.t.Helper()
	output, writer, err := os.Pipe()
	m.must(err)
	cmd.Stdout, cmd.Stderr, cmd.Dir = writer, writer, "/" // There it is no process of the world's.
	m.must(cmd.Start())
	m.must(writer.Close())
	var printed bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(output, &printed)); !strings.Contains(lines.Text(), words); {
		if !lines.Scan() {
			m.t.Fatalf("%q ended: %s", cmd.Args, &printed)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output); _ = output.Close() }()
}

func (f *fleet) startServer() {
	f.t.Helper()
	f.server = f.Command(f.step(), scratchtest.Temporal(f.t), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", fmt.Sprint(f.port),
		"--db-filename", f.database, "--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=normal", "--log-level", "never")
	launch(f.machine, f.server, fmt.Sprint(":", f.port))
}

func (f *fleet) killServer() { _, _ = f.server.Process.Kill(), f.server.Wait() }

// A worker is on a machine of its own.
type worker struct {
	*machine
	cmd *exec.Cmd
}

func (f *fleet) addWorker(name string, slots int) worker {
	f.t.Helper()
	m := newMachine(f.t, f.script)
	m.install("dsh-fleet")
	w := worker{m, m.Command(m.step(), "dsh-fleet", "worker", "--address", f.address(), "--queue", "agents", "--name", name, "--slots", fmt.Sprint(slots))}
	launch(m, w.cmd, "is on the queue")
	f.t.Cleanup(w.kill)
	return w
}

func (w worker) kill() { _, _ = w.cmd.Process.Signal(syscall.SIGKILL), w.cmd.Wait() }
