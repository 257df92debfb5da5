package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Nothing announces a change to another program's processes, so they are polled.
const processPoll = 25 * time.Millisecond

// A Process is a live process of a world.
type Process struct {
	PID, Parent int
	// Command is its arguments, joined by spaces.
	Command string
}

// Processes lists what runs in the world: every other process whose working
// directory is inside it, every detached owner that has a file of GatewayHome
// open, and all that descend from those.
func (w *World) Processes() ([]Process, error) {
	all, inside, err := w.listProcesses()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	delete(inside, os.Getpid())
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if inside[p.Parent] && !inside[p.PID] && p.PID != os.Getpid() {
				inside[p.PID], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(all, func(p Process) bool { return !inside[p.PID] }), nil
}

// WaitRunning waits for a process whose command line begins with prefix.
func (w *World) WaitRunning(ctx context.Context, prefix string) (Process, error) {
	var found Process
	err := w.poll(ctx, fmt.Sprintf("%q never ran", prefix), func(live []Process) bool {
		i := slices.IndexFunc(live, func(p Process) bool { return strings.HasPrefix(p.Command, prefix) })
		if i >= 0 {
			found = live[i]
		}
		return i >= 0
	})
	return found, err
}

// WaitGone waits until no command line begins with prefix. An empty prefix
// waits until nothing runs at all.
func (w *World) WaitGone(ctx context.Context, prefix string) error {
	return w.poll(ctx, "processes are left", func(live []Process) bool {
		return !slices.ContainsFunc(live, func(p Process) bool { return strings.HasPrefix(p.Command, prefix) })
	})
}

func (w *World) killAll() error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err := w.poll(ctx, "processes survive SIGKILL", func(live []Process) bool {
		for _, p := range live {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // The next look shows whether it worked.
		}
		return len(live) == 0
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (w *World) poll(ctx context.Context, complaint string, done func([]Process) bool) error {
	for {
		live, err := w.Processes()
		if err != nil || done(live) {
			return err
		}
		select {
		case <-time.After(processPoll):
		case <-ctx.Done():
			return fmt.Errorf("%s (%w); running: %v", complaint, context.Cause(ctx), live)
		}
	}
}
