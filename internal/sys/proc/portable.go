package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// keeperVariable, set to portableKeeper, lets Linux run the keeper that macOS has.
	keeperVariable = "DSH_GATEWAY_KEEPER"
	portableKeeper = "portable"
	// keptVariable marks the processes of one portable keeper.
	keptVariable = "DSH_GATEWAY_KEPT"
)

// A markedTree is what a keeper has started where it cannot adopt orphans. It knows
// one by the mark in its environment, by its session, or from having seen it before.
type markedTree struct {
	mark string
	seen []int
}

func newMarkedTree() *markedTree {
	return &markedTree{mark: fmt.Sprintf("%s=%d-%d", keptVariable, os.Getpid(), time.Now().UnixNano())}
}

// unmarked returns a copy of env that no keeper will take for its own. It is never nil.
func unmarked(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool { return strings.HasPrefix(entry, keptVariable+"=") })
}

func (t *markedTree) end(program int, childless <-chan struct{}) {
	t.signal(syscall.SIGTERM, syscall.SIGCONT)
	// One look can miss a process that is just forking or starting a program.
	for deadline, emptyLooks := time.Now().Add(termGrace), 0; emptyLooks < 2; {
		time.Sleep(killInterval)
		if time.Now().Before(deadline) {
			t.signal()
		} else {
			t.signal(syscall.SIGKILL)
		}
		if emptyLooks++; slices.ContainsFunc(t.seen, isRunning) {
			emptyLooks = 0
		}
	}
	_ = syscall.Kill(-program, syscall.SIGKILL) // In case processes cannot be listed.
	<-childless
}

// signal looks for the tree's processes anew, and sends each the signals.
func (t *markedTree) signal(signals ...syscall.Signal) {
	children := childrenByParent()
	t.seen = append(descendants(children), orphans(children, func(pid int) bool {
		session, _ := unix.Getsid(pid)
		return session == os.Getpid() || slices.Contains(t.seen, pid) || slices.Contains(environmentOf(pid), t.mark)
	})...)
	signalAll(t.seen, signals...)
}
