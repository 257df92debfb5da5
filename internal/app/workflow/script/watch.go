package script

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/dop251/goja"
)

const (
	watchInterval = 10 * time.Millisecond
	// haltPatience is how long a script has to notice that it was halted.
	haltPatience = 100 * time.Millisecond
	// ownFile starts the names of the files that are not the user's.
	ownFile = "<gateway>/"
)

// watch runs work within the limits on memory and time. After a runaway the machine is of no more use.
func (m *machine) watch(ctx context.Context, work func() error) *Fault {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // The engine leaves some sizes for Go to refuse.
				done <- &Fault{Place: m.place(), Message: fmt.Sprintf("the engine cannot do this (%v)", cause), Runaway: true}
			}
		}()
		done <- work()
	}()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for began := busy(); ; {
		select {
		case <-ctx.Done():
			return &Fault{Message: "nobody waits for it"}
		case err := <-done:
			if reason := excess(began); err == nil && reason != "" {
				return &Fault{Message: reason, Runaway: true}
			}
			return faultOf(err)
		case <-ticker.C:
			if reason := excess(began); reason != "" {
				return m.overpower(reason, done)
			}
		}
	}
}

func (m *machine) overpower(reason string, done <-chan error) *Fault {
	m.halt("%s", reason)
	select {
	case err := <-done:
		if err != nil {
			return faultOf(err)
		}
		return &Fault{Message: reason, Runaway: true}
	case <-time.After(haltPatience):
		// It is deep in one built-in function, such as a fill or a match, where nothing can stop it. So
		// its stack stands still, and can be read although that is a race: the process is about to end.
		return &Fault{Place: m.place(), Message: reason, Runaway: true}
	}
}

// halt ends the script in a way that it cannot catch.
func (m *machine) halt(format string, args ...any) { m.vm.Interrupt(fmt.Sprintf(format, args...)) }

var tooLarge = fmt.Sprintf("it needs more than %d MiB of memory, the limit of a script", maxMemory>>20)

// reserve is called before one allocation of a size that the script has named. Go does not
// survive one that the machine refuses.
func (m *machine) reserve(bytes float64) {
	if bytes > maxMemory {
		m.halt("%s", tooLarge)
	}
}

// excess says which limit has been passed, if one has.
func excess(began time.Duration) string {
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	switch metrics.Read(used); {
	case used[0].Value.Uint64()+used[1].Value.Uint64() > maxMemory:
		return tooLarge
	case busy()-began > maxBusy:
		return fmt.Sprintf("it has computed for more than %v without waiting for an agent; look for an endless loop", maxBusy)
	}
	return ""
}

// busy returns the processor time of this process, which a loaded or sleeping machine does not add to.
func busy() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func faultOf(err error) *Fault {
	if err == nil {
		return nil
	}
	if halted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return &Fault{Place: placeIn(halted.Stack()), Message: fmt.Sprint(halted.Value()), Runaway: true}
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return &Fault{Place: placeIn(overflow.Stack()), Message: fmt.Sprintf("its calls are nested more than %d deep; look for an endless recursion", maxDepth), Runaway: true}
	}
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Message: err.Error()}
}

// place returns the line of the user's that is running, or "".
func (m *machine) place() string { return placeIn(m.vm.CaptureCallStack(0, nil)) }

func placeIn(stack []goja.StackFrame) string {
	for _, frame := range stack {
		if at := frame.Position(); at.Line > 0 && !strings.HasPrefix(frame.SrcName(), "<") {
			return fmt.Sprintf("%s:%d", frame.SrcName(), at.Line)
		}
	}
	return ""
}
