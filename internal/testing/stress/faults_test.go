package stress

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

// The kinds of fault.
const (
	kill     = "SIGKILL"
	suspend  = "SIGSTOP"
	fullDisk = "full disk"
	upgrade  = "upgrade"
)

// A storm brings a job its faults. It goes by the job's beats, such as its requests to the model,
// so that a slow machine gets as far between two of them.
type storm struct {
	// strike returns what ends the fault, or nil if there was nothing to hit.
	strike func(*rand.Rand) (end func())

	mu           sync.Mutex
	random       *rand.Rand
	left, struck int
	// The next fault comes after skip beats, of which there are at most gap between two.
	skip, gap int
	// raging is closed when the fault that is under way has ended.
	raging chan struct{}
}

// arm lets up to n faults come.
func (s *storm) arm(n, gap int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left, s.gap, s.skip = n, gap, s.random.IntN(gap)
}

func (s *storm) count() (left, struck int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.left, s.struck
}

// beat holds its caller up for the first fault, which therefore cannot miss the job. The
// others come a moment after their beats, and so fall anywhere.
func (s *storm) beat() {
	s.mu.Lock()
	if s.skip--; s.skip >= 0 || s.left == 0 || s.raging != nil {
		s.mu.Unlock()
		return
	}
	random, first := rand.New(rand.NewPCG(s.random.Uint64(), 0)), s.struck == 0
	raging, begun := make(chan struct{}), make(chan struct{})
	s.raging = raging
	s.mu.Unlock()
	go func() {
		if !first {
			time.Sleep(time.Duration(random.IntN(1<<random.IntN(18))) * time.Microsecond)
		}
		end := s.strike(random)
		if close(begun); end != nil {
			end()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if end != nil {
			s.left, s.struck, s.skip = max(s.left-1, 0), s.struck+1, s.random.IntN(s.gap)
		}
		s.raging = nil
		close(raging)
	}()
	if first {
		<-begun
	}
}

// lull waits for the end of the fault that is under way.
func (s *storm) lull() {
	s.mu.Lock()
	raging := s.raging
	s.mu.Unlock()
	if raging != nil {
		<-raging
	}
}

func (s *storm) calm() {
	s.arm(0, 1)
	s.lull()
}

// last is no wait for anything: it is how long a fault lasts.
func last(random *rand.Rand) { time.Sleep(time.Duration(50+random.IntN(700)) * time.Millisecond) }

// targets lists the processes of the trial's machines by kind, without the agents' commands.
func (j *trial) targets() map[string][]int {
	if pid := j.aim.Load(); pid != 0 {
		return map[string][]int{other: {int(pid)}}
	}
	all := map[string][]int{}
	for _, w := range j.machines {
		for kind, pids := range w.victims() {
			all[kind] = append(all[kind], pids...)
		}
	}
	delete(all, "")
	return all
}

func (j *trial) strike(random *rand.Rand) (end func()) {
	targets := j.targets()
	if len(targets) == 0 {
		return nil
	}
	switch j.fault {
	case fullDisk:
		return j.fill(random, slices.Concat(slices.Collect(maps.Values(targets))...))
	case upgrade:
		for _, w := range j.machines {
			w.install(filepath.Join(binaries, gateway))
		}
		return func() { j.sendByFirstRelease() }
	}
	// A process may have ended since it was listed.
	kinds := slices.Sorted(maps.Keys(targets))
	for _, i := range random.Perm(len(kinds)) {
		pid := pick(random, targets[kinds[i]]...)
		if syscall.Kill(pid, map[string]syscall.Signal{kill: syscall.SIGKILL, suspend: syscall.SIGSTOP}[j.fault]) != nil {
			continue
		}
		j.t.Logf("%s to the %s %d", j.fault, kinds[i], pid)
		return func() {
			if j.fault == suspend {
				last(random)
				_ = syscall.Kill(pid, syscall.SIGCONT) // Its keeper may have ended it.
			}
		}
	}
	return nil
}

// shrinkDisk moves the homes and the checkout to one small file system. Only a mount
// namespace lets any user do that, so every command must enter it.
func (j *trial) shrinkDisk() {
	const script = `set -e; mkdir "$0"; mount -t tmpfs -o size=48m tmpfs "$0"
for dir; do copy=$(mktemp -d -p "$0"); cp -a "$dir/." "$copy"; mount --bind "$copy" "$dir"; done; echo; exec cat`
	args := []string{"--map-root-user", "--mount", "sh", "-c", script, filepath.Join(j.Dir, "disk"), j.Workspace}
	for _, w := range j.machines {
		args = append(args, w.GatewayHome)
	}
	holder := j.Command(j.t.Context(), "unshare", args...)
	holder.Dir, holder.Stderr = "/", j.t.Output() // There it is none of the world's processes.
	_, _ = holder.StdinPipe()                     // A failure shows in Start.
	ready, _ := holder.StdoutPipe()
	j.must(holder.Start())
	j.t.Cleanup(func() { _ = holder.Wait() })
	_, err := bufio.NewReader(ready).ReadByte()
	j.must(err)
	pid := strconv.Itoa(holder.Process.Pid)
	for _, w := range j.machines {
		w.enter = []string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials", "env", "--chdir", w.Workspace}
		w.root = "/proc/" + pid + "/root"
	}
}

// fill suspends the processes meanwhile, or a quick job would be over before the disk is full.
func (j *trial) fill(random *rand.Rand, pids []int) (end func()) {
	signal := func(signal syscall.Signal) {
		for _, pid := range pids {
			_ = syscall.Kill(pid, signal) // It may have ended.
		}
	}
	signal(syscall.SIGSTOP)
	defer signal(syscall.SIGCONT)
	name := j.root + filepath.Join(j.Dir, "disk", "filler")
	filler, err := os.Create(name)
	for zeros := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(zeros)
	}
	if _ = filler.Close(); !errors.Is(err, syscall.ENOSPC) {
		j.t.Error(err)
	}
	return func() {
		last(random)
		if err := os.Remove(name); err != nil {
			j.t.Error(err)
		}
	}
}

// copyStoreOut is for SQLite, which would resolve the way to the small disk as a link.
func (w *world) copyStoreOut() {
	files, err := filepath.Glob(filepath.Join(w.root+w.GatewayHome, "state.db*"))
	w.must(err)
	w.must(w.Command(w.step(), "cp", append(files, w.GatewayHome)...).Run())
}

// install replaces the program's file, as a package manager does.
func (w *world) install(program string) {
	// If this process wrote the file, a fork of it could hold that open, and it could not be run.
	cmd := w.Command(w.step(), "sh", "-c", `cp "$0" "$1.new" && mv "$1.new" "$1"`, program, filepath.Join(w.Bin, gateway))
	if output, err := cmd.CombinedOutput(); err != nil {
		w.t.Errorf("%v: %s", err, output)
	}
}

// neighbourCue has the model keep a turn open until the job is done.
const neighbourCue = "Stay."

// beginWithFirstRelease has that program make the stores, and leaves one of its owners at work.
func (j *trial) beginWithFirstRelease() {
	_, program := scratchtest.FirstRelease(j.t)
	for _, w := range j.machines {
		w.install(program)
		w.children()
	}
	m := j.write(false)
	receipt, err := j.receipt("start", "-p", "spawn", neighbourCue+" "+m.text())
	j.must(err)
	j.accept(m)
	j.sendByFirstRelease = func() {
		m := j.write(false)
		cmd := j.Command(j.step(), program, "send", receipt.ID, m.text())
		cmd.Stdout, cmd.Stderr = io.Discard, j.t.Output()
		if err := cmd.Run(); err != nil {
			j.t.Errorf("the first release cannot send to its own child: %v", err)
			return
		}
		j.accept(m)
	}
}
