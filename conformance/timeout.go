package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

// These end a check that hangs. They measure nothing, so they are generous.
const (
	checkLimit = 2 * time.Minute
	// patience is for a running backend that has only to pass something on.
	patience = 15 * time.Second
)

// onceAsked calls wait, and gives up on it when patience has passed since the model
// got a request that matches. However long the backend takes to start does not count.
func (t *trial) onceAsked(matches func(*scripted.Request) bool, what string, wait func(context.Context) error) {
	limit := cmp.Or(t.options.patience, patience)
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	go func() {
		defer cancel()
		if _, err := t.world.Model.Wait(ctx, matches); err == nil {
			pause(ctx, limit)
		}
	}()
	t.awaited = what
	err := wait(ctx)
	if err != nil && ctx.Err() != nil && t.ctx.Err() == nil {
		t.timedOut(limit, time.Now())
	}
	t.must(err)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// timedOut ends the check with what it was waiting for, and what it had seen by the deadline.
func (t *trial) timedOut(limit time.Duration, deadline time.Time) {
	t.gaveUp = true
	observed := fmt.Sprintf("after %s, the check was still waiting for %s", limit, t.awaited)
	if !t.options.Live {
		observed += fmt.Sprintf("\nrequests to the model: %d", len(t.world.Model.Requests()))
	}
	observed += t.lastOnTheWire(deadline)
	t.problems = append(t.problems, problem{observed, t.awaited, observed})
	runtime.Goexit()
}

// tracePath is where the seam records the children's traffic, with credentials masked.
func (t *trial) tracePath() string { return filepath.Join(t.world.Dir, "trace.jsonl") }

// lastOnTheWire has a line for each direction. What came after the deadline is the check's own leaving.
func (t *trial) lastOnTheWire(deadline time.Time) string {
	last := map[string]string{}
	trace, _ := os.ReadFile(t.tracePath()) // There is none if no child was started.
	for line := range bytes.Lines(trace) {
		var entry struct {
			Time  time.Time
			Event string
			Data  json.RawMessage
		}
		if json.Unmarshal(line, &entry) == nil && entry.Time.Before(deadline) {
			last[entry.Event] = tail(string(entry.Data))
		}
	}
	return fmt.Sprintf("\nlast sent: %s\nlast received: %s", cmp.Or(last["sent"], "nothing"), cmp.Or(last["received"], "nothing"))
}
