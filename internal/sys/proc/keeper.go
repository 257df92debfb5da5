package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const keeperName = "dsh-gateway-keeper"

// The descriptors that a keeper gets beside its program's standard three.
const (
	lifelineFD = 3 + iota
	statusFD
	leaseFD
)

const (
	// termGrace is the time between SIGTERM and SIGKILL.
	termGrace = 2 * time.Second
	// killInterval is the time between two rounds of SIGKILL.
	killInterval = 20 * time.Millisecond
)

func init() {
	if len(os.Args) > 1 && os.Args[0] == keeperName {
		keep(os.Args[1:])
		syscall.Exit(0) // os.Exit would run the hooks of a test binary.
	}
}

// keep runs argv, and returns when it and all its descendants are gone.
func keep(argv []string) {
	for fd := lifelineFD; fd <= leaseFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	status := os.NewFile(statusFD, "status")
	// Caught, not ignored: the program would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	end := endAdoptedTree
	if os.Getenv(keeperVariable) == portableKeeper || !adoptOrphans(attributes.Sys) {
		tree := newMarkedTree()
		attributes.Env, end = append(attributes.Env, tree.mark), tree.end
	}
	program, err := syscall.ForkExec(argv[0], argv, attributes)
	if err != nil {
		_, _ = fmt.Fprintf(status, "cannot run %q: %v\n", argv[0], err)
		return
	}
	closeAll([]*os.File{os.Stdin, os.Stdout})

	orphaned, exited, childless := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(orphaned)
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
	}()
	go func() {
		defer close(childless)
		reap(func(pid int, how syscall.WaitStatus) {
			if pid == program {
				_, _ = fmt.Fprintln(status, describeExit(how)) // The owner may be dead.
				close(exited)
			}
		})
	}()
	select {
	case <-orphaned:
	case <-exited:
	case <-stop:
	}
	end(program, childless)
}

// reap collects children until there is none.
func reap(collected func(pid int, how syscall.WaitStatus)) {
	for {
		var how syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &how, 0, nil); {
		case err == nil:
			collected(pid, how)
		case !errors.Is(err, syscall.EINTR):
			return
		}
	}
}

const exitStatus = "exit status %d"

func describeExit(how syscall.WaitStatus) string {
	switch {
	case how.Signaled():
		return fmt.Sprintf("signal: %v", how.Signal())
	case how.ExitStatus() != 0:
		return fmt.Sprintf(exitStatus, how.ExitStatus())
	}
	return ""
}

func endAdoptedTree(program int, childless <-chan struct{}) {
	// Where processes cannot be listed, only the group finds them.
	killGroup := func() { _ = syscall.Kill(-program, syscall.SIGKILL) }
	defer killGroup()

	// Mostly the program has left nothing behind, and listing processes is slow.
	if closedWithin(childless, time.Millisecond) {
		return
	}
	// A stopped process acts on SIGTERM only once it runs.
	signalAll(descendants(childrenByParent()), syscall.SIGTERM, syscall.SIGCONT)
	for wait := termGrace; !closedWithin(childless, wait); wait = killInterval {
		signalAll(descendants(childrenByParent()), syscall.SIGKILL)
		killGroup()
	}
}
