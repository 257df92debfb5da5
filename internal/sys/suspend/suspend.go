// Package suspend keeps Ctrl-Z from stopping this process while it holds a lock that
// other processes need.
package suspend

import (
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// shared is read-locked by each goroutine that holds what other processes need.
var shared sync.RWMutex

// Postpone keeps Ctrl-Z from taking effect until allow is called. Calls must not nest.
func Postpone() (allow func()) {
	shared.RLock()
	return shared.RUnlock
}

// Handle takes over Ctrl-Z for the rest of the process's life.
func Handle() {
	// With no shell above it in its session, as under "ssh -t", nobody could continue it,
	// and the kernel ignores Ctrl-Z.
	if session, _ := unix.Getsid(0); session == unix.Getpgrp() || signal.Ignored(syscall.SIGTSTP) {
		return
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for received := range signals {
			if received == syscall.SIGTSTP {
				suspend(signals)
			}
		}
	}()
}

func suspend(signals <-chan os.Signal) {
	shared.Lock()
	defer shared.Unlock()
	var latest os.Signal = syscall.SIGTSTP
	for len(signals) > 0 { // The job may have been continued during the wait.
		latest = <-signals
	}
	if latest == syscall.SIGTSTP {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // A process can always signal itself.
	}
	// The stop may come a moment after Kill has returned.
	for latest != syscall.SIGCONT {
		latest = <-signals
	}
}
