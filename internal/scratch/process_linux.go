package scratch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// listProcesses returns all live processes, and which of them are inside dir.
func listProcesses(dir string) (all []Process, inside map[int]bool, err error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, nil, err
	}
	inside = map[int]bool{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// A process may end, or be another user's: what cannot be read is empty.
		proc := "/proc/" + entry.Name()
		stat, _ := os.ReadFile(proc + "/stat")
		p, state := Process{PID: pid}, ""
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.Parent); err != nil || state == "Z" {
			continue
		}
		arguments, _ := os.ReadFile(proc + "/cmdline")
		p.Command = strings.TrimSpace(strings.ReplaceAll(string(arguments), "\x00", " "))
		all = append(all, p)
		cwd, _ := os.Readlink(proc + "/cwd")
		inside[pid] = strings.HasPrefix(cwd+"/", dir+"/")
	}
	return all, inside, nil
}
