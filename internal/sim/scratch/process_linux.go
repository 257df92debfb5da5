package scratch

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// kernelThread is PF_KTHREAD. Those are most of the list, and are not worth reading.
const kernelThread = 0x200000

// listProcesses returns all live processes, and which of them are inside w.
func (w *World) listProcesses() (all []Process, inside map[int]bool, err error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, nil, err
	}
	inside = map[int]bool{}
	own, _ := os.ReadFile("/proc/self/cmdline")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// A process may end, or be another user's: what cannot be read is empty.
		proc := "/proc/" + entry.Name()
		stat, _ := os.ReadFile(proc + "/stat")
		p, state, flags := Process{PID: pid}, "", 0
		var unused int
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.Parent, &unused, &unused, &unused, &unused, &flags)
		if err != nil || state == "Z" || flags&kernelThread != 0 {
			continue
		}
		arguments, _ := os.ReadFile(proc + "/cmdline")
		p.Command = strings.TrimSpace(strings.ReplaceAll(string(arguments), "\x00", " "))
		all = append(all, p)
		cwd, _ := os.Readlink(proc + "/cwd")
		// Until it execs, a fork of this process holds the files of every world.
		detached := cwd == "/" && !bytes.Equal(arguments, own) && holdsFileIn(proc, w.GatewayHome)
		inside[pid] = detached || strings.HasPrefix(cwd+"/", w.Dir+"/")
	}
	return all, inside, nil
}

func holdsFileIn(proc, dir string) bool {
	descriptors, _ := os.ReadDir(proc + "/fd")
	return slices.ContainsFunc(descriptors, func(descriptor os.DirEntry) bool {
		path, _ := os.Readlink(proc + "/fd/" + descriptor.Name())
		return strings.HasPrefix(path, dir+"/")
	})
}
