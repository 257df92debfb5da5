// Package proc runs programs so that none of their descendants outlives the
// gateway, and lets the kernel say which of the gateway's processes are alive.
//
// Each runtime runs under a keeper: this same executable, entered through an
// init hook so that it works in any program that imports the gateway, tests
// included. The keeper ends the whole process tree when its owner says so or
// dies. A process group would not do, as runtimes put their shell commands in
// sessions of their own.
package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// exitGrace is how long a program has to leave by itself once its input or
	// output is closed.
	exitGrace = time.Second
	// killPatience is how long Close waits for a tree that cannot be killed, as
	// after sudo. The keeper stays with it, and keeps the lease.
	killPatience = 30 * time.Second
)

// A Command is a program to run under a keeper.
type Command struct {
	// Argv starts with the program's path.
	Argv []string
	Dir  string
	Env  []string
	// Lease, if set, stays held until the whole tree is gone.
	Lease *Lease
	// Mark, if set, is an entry of Env that only this process hands out. If the
	// keeper is killed, whatever has that entry and no keeper is killed too.
	Mark string
}

// A Process is the standard input and output of a kept program.
type Process struct {
	stdin, stdout *os.File
	lifeline      *os.File // the keeper ends the tree when this closes
	stderr        tail
	keeper        *os.Process

	exit    string        // how the program ended; empty for success
	exited  chan struct{} // closed once exit is set
	gone    chan struct{} // closed once the whole tree is gone
	closing sync.Once
}

// Start returns once the keeper runs. If the program itself cannot start, Read
// says so.
func Start(command Command) (*Process, error) {
	var pipes pipeSet
	p, keeper := &Process{}, keeperOf(command)
	keeper.Stdin, p.stdin = pipes.toChild()
	keeper.Stdout, p.stdout = pipes.fromChild()
	keeper.Stderr = &p.stderr
	if err := p.start(keeper, &pipes, command); err != nil {
		return nil, err
	}
	return p, nil
}

func keeperOf(command Command) *exec.Cmd {
	keeper := self(keeperName, command.Argv...)
	keeper.Dir, keeper.Env = command.Dir, unmarked(command.Env) // A nil Env would inherit ours.
	keeper.WaitDelay = exitGrace
	return keeper
}

// start takes a keeper that has its standard streams.
func (p *Process) start(keeper *exec.Cmd, pipes *pipeSet, command Command) error {
	defer pipes.closeTheirs()
	var status *os.File
	keeper.ExtraFiles = make([]*os.File, 3)
	keeper.ExtraFiles[lifelineFD-3], p.lifeline = pipes.toChild()
	keeper.ExtraFiles[statusFD-3], status = pipes.fromChild()
	if command.Lease != nil {
		keeper.ExtraFiles[leaseFD-3] = command.Lease.file
	}
	if err := pipes.start(keeper); err != nil {
		return fmt.Errorf("starting %s: %w", command.Argv[0], err)
	}
	p.keeper, p.exited, p.gone = keeper.Process, make(chan struct{}), make(chan struct{})
	go p.watch(keeper, status, command.Mark)
	return nil
}

func (p *Process) watch(keeper *exec.Cmd, status *os.File, mark string) {
	line, err := bufio.NewReader(status).ReadString('\n')
	p.exit = "its keeper was killed"
	if err == nil {
		p.exit = line[:len(line)-1]
	}
	close(p.exited)
	_ = status.Close()
	if keeper.Wait() != nil {
		endStrays(mark)
		// With no keeper, an orphan could hold the output open for ever.
		_ = p.stdout.SetReadDeadline(time.Now().Add(exitGrace))
	}
	close(p.gone)
}

// Read ends with io.EOF if the program succeeded, and otherwise with its exit
// status and last words.
func (p *Process) Read(b []byte) (int, error) {
	n, err := p.stdout.Read(b)
	if err == nil || errors.Is(err, os.ErrClosed) {
		return n, err
	}
	if !closedWithin(p.exited, exitGrace) || p.exit == "" {
		return n, io.EOF
	}
	closedWithin(p.gone, exitGrace) // Its last words may still be in the pipe.
	if words := p.stderr.lastLines(); words != "" {
		return n, fmt.Errorf("%s: %s", p.exit, words)
	}
	return n, errors.New(p.exit)
}

func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// Close closes the program's input, gives it a moment to leave, and returns
// when it and all its descendants are gone.
func (p *Process) Close() error {
	p.closing.Do(func() {
		_ = p.stdin.Close()
		closedWithin(p.exited, exitGrace)
		p.end()
		_ = p.stdout.Close()
	})
	return nil
}

// end has the keeper end the tree, and waits for that.
func (p *Process) end() {
	_ = p.lifeline.Close()
	_ = p.keeper.Signal(syscall.SIGCONT) // In case something has stopped it.
	closedWithin(p.gone, killPatience)
}

func closedWithin(c <-chan struct{}, limit time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(limit):
		return false
	}
}

// self returns a command that runs this executable under another name, in a
// session of its own so that no signal for the caller's group reaches it.
func self(name string, args ...string) *exec.Cmd {
	path, err := executable()
	return &exec.Cmd{
		Path: path, Err: err,
		Args:        append([]string{name}, args...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}
