package proc

import (
	"os"
	"slices"
	"syscall"
)

// descendants lists the processes below this one.
func descendants(children map[int][]int) []int {
	found := slices.Clone(children[os.Getpid()])
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// orphans lists the chosen processes and their descendants, but not this process
// or those below it.
func orphans(children map[int][]int, chosen func(pid int) bool) (found []int) {
	var visit func(parent int, belowChosen bool)
	visit = func(parent int, belowChosen bool) {
		for _, pid := range children[parent] {
			if pid == parent || pid == os.Getpid() {
				continue
			}
			listed := belowChosen || chosen(pid)
			if listed {
				found = append(found, pid)
			}
			visit(pid, listed)
		}
	}
	visit(0, false)
	return found
}

func signalAll(pids []int, signals ...syscall.Signal) {
	for _, pid := range pids {
		for _, sig := range signals {
			_ = syscall.Kill(pid, sig) // It may have left meanwhile.
		}
	}
}
