package stress

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// patience only ends a step that would otherwise hang.
	patience   = 3 * time.Minute
	gateway    = "dsh-gateway"
	fullAccess = "--permission=danger-full-access"
)

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "dshg-stress-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	m.Run()
}

// build leaves out the race detector, with which a run would get far less done.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binaries, "../../../cmd/"+gateway).CombinedOutput()
})

// A world is a scratch world with the gateway installed in it.
type world struct {
	*scratch.World
	t *testing.T
	// enter leads to the mounts in which the gateway runs, and root shows them to the test.
	// Both are empty unless the world has a small disk.
	enter []string
	root  string
}

func newWorld(t *testing.T, script scripted.Script) *world {
	t.Helper()
	w := &world{World: scratchtest.New(t, script), t: t}
	if output, err := build(); err != nil {
		t.Fatalf("building the gateway: %v\n%s", err, output)
	}
	w.must(os.Symlink(filepath.Join(binaries, gateway), filepath.Join(w.Bin, gateway)))
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// step returns the context of one step.
func (w *world) step() context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	w.t.Cleanup(cancel)
	return ctx
}

// command is Command, on the world's own disk.
func (w *world) command(ctx context.Context, words ...string) *exec.Cmd {
	words = slices.Concat(w.enter, words)
	return w.Command(ctx, words[0], words[1:]...)
}

// try runs a command that may fail, but not hang or panic.
func (w *world) try(args ...string) ([]byte, error) { return w.tryAs(new(atomic.Int64), args...) }

// tryAs keeps the command's id in pid while it runs.
func (w *world) tryAs(pid *atomic.Int64, args ...string) ([]byte, error) {
	ctx := w.step()
	cmd := w.command(ctx, append([]string{gateway}, args...)...)
	var printed, complaint bytes.Buffer
	cmd.Stdout, cmd.Stderr = &printed, &complaint
	err := cmd.Start()
	if err == nil {
		pid.Store(int64(cmd.Process.Pid))
		err = cmd.Wait()
		pid.Store(0)
	}
	output := printed.Bytes()
	if ctx.Err() != nil || strings.Contains(complaint.String(), "goroutine ") {
		w.t.Errorf("%q hung or panicked: %s", args, &complaint)
	}
	if err != nil {
		return output, fmt.Errorf("%q: %w: %s%s", args, err, &complaint, output)
	}
	return output, nil
}

// ask runs a command that must succeed, and decodes each value that it prints.
func ask[T any](w *world, args ...string) (values []T) {
	w.t.Helper()
	output, err := w.try(append(args, "--json")...)
	w.must(err)
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var value T
		w.must(decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func (w *world) children() []seam.Child { return ask[[]seam.Child](w, "ls", "--all")[0] }

// The kinds of process that are killed.
const (
	owner   = "owner"
	runtime = "runtime"
	keeper  = "keeper"
	door    = "door"
	sender  = "sender"
	// other is any other process of the gateway, or the link to a far one.
	other = "other"
)

// victims lists the world's processes by kind.
func (w *world) victims() map[string][]int {
	w.t.Helper()
	live, err := w.Processes()
	w.must(err)
	commands := map[string]string{"own": owner, "acp": door, "sdk": door, "mcp": door, "start": sender, "send": sender}
	kinds, pids := map[int]string{}, map[string][]int{}
	for _, p := range live {
		switch words := append(strings.Fields(p.Command), "", ""); filepath.Base(words[0]) {
		case gateway:
			kinds[p.PID] = cmp.Or(commands[words[1]], other)
		case gateway + "-script", "socat":
			kinds[p.PID] = other
		case gateway + "-keeper":
			kinds[p.PID] = keeper
		case "codex", "node", "claude":
			kinds[p.PID] = runtime
		}
		pids[kinds[p.PID]] = append(pids[kinds[p.PID]], p.PID)
	}
	return pids
}
