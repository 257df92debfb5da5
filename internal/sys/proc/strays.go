package proc

import (
	"slices"
	"syscall"
	"time"
)

// endStrays does the work of a keeper that was killed. Its tree has lost its root,
// so only the mark in their environment tells which processes were in it. Those
// below this process have keepers that still live.
func endStrays(mark string) {
	for deadline := time.Now().Add(killPatience); mark != "" && time.Now().Before(deadline); time.Sleep(killInterval) {
		strays := orphans(childrenByParent(), func(pid int) bool { return slices.Contains(environmentOf(pid), mark) })
		if len(strays) == 0 {
			return
		}
		signalAll(strays, syscall.SIGKILL)
	}
}
