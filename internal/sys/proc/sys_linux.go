package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable names this program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans keeps every descendant below this process, however it detaches, and
// has the program told to leave if this process is killed.
func adoptOrphans(program *syscall.SysProcAttr) bool {
	program.Pdeathsig = syscall.SIGTERM
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

// listedPID is this process's number in /proc. That is not its own if a sandbox
// has made a PID namespace without mounting /proc again.
func listedPID() int {
	link, _ := os.Readlink("/proc/self")
	pid, _ := strconv.Atoi(link)
	return pid
}

func childrenByParent() map[int][]int {
	if listedPID() != os.Getpid() {
		return nil // Signals to those numbers would hit other processes.
	}
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

// parentOf returns 0 for a process that is gone.
func parentOf(pid int) int {
	_, parent := statusOf(pid)
	return parent
}

func isRunning(pid int) bool {
	state, _ := statusOf(pid)
	return state != "" && state != "Z"
}

func statusOf(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The state and the parent follow the name, which may hold any character.
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return state, parent
}

func environmentOf(pid int) []string {
	block, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return strings.Split(string(block), "\x00")
}

func isKeeper(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return bytes.HasPrefix(command, []byte(keeperName+"\x00"))
}
