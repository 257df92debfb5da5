package proc

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// endStrays does the work of a keeper that was killed. Its tree has lost its root,
// so only the mark in their environment tells which processes were in it.
func endStrays(mark string) {
	for deadline := time.Now().Add(killPatience); mark != "" && time.Now().Before(deadline); time.Sleep(killInterval) {
		found := strays(mark)
		if len(found) == 0 {
			return
		}
		for _, pid := range found {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have left meanwhile.
		}
	}
}

// strays lists the marked processes and their descendants. Those below this
// process have keepers that still live.
func strays(mark string) (found []int) {
	children := childrenByParent()
	var visit func(parent int, marked bool)
	visit = func(parent int, marked bool) {
		for _, pid := range children[parent] {
			if pid == parent || pid == os.Getpid() {
				continue
			}
			stray := marked || slices.Contains(environmentOf(pid), mark)
			if stray {
				found = append(found, pid)
			}
			visit(pid, stray)
		}
	}
	visit(0, false)
	return found
}
