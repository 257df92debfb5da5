package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
)

// firstPatience is how long a seat is kept if nobody comes to it.
const firstPatience = time.Minute

// pollers is enough for each partition of a queue to have one: Temporal makes four, and half
// of the pollers wait on a worker's sticky queue.
const pollers = 8

type workerOptions struct {
	slots    int
	name     string
	gateway  string
	patience time.Duration
	// These are passed on to dsh-gateway serve.
	home, profile, permission string
	network                   bool
}

func (o *workerOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&o.slots, "slots", max(1, runtime.NumCPU()/2), "run at most `N` children at once")
	flags.StringVar(&o.name, "name", "", "call this worker by this `name` in results (default the machine's name and this process's id)")
	flags.StringVar(&o.gateway, "gateway", "", "run the dsh-gateway at this `path` (default the one beside this program, else on PATH)")
	flags.DurationVar(&o.patience, "patience", time.Hour, "end work that nobody has asked about for this long")
	flags.StringVar(&o.home, "home", "", "use this `directory` as the gateway's home")
	flags.StringVar(&o.profile, "profile", "", "use the profile of this `name` from the gateway's config.yaml")
	flags.StringVar(&o.permission, "permission", "", "give no child more than this `level`: read-only, workspace-write or danger-full-access")
	flags.BoolVar(&o.network, "network", false, "with --permission, let children and their setups have the network")
}

// serveCommand returns the command of a seat, which it has tried.
func (o workerOptions) serveCommand(ctx context.Context) ([]string, error) {
	if self, err := os.Executable(); err == nil && o.gateway == "" {
		o.gateway, _ = exec.LookPath(filepath.Join(filepath.Dir(self), version.Name))
	}
	command := []string{cmp.Or(o.gateway, version.Name), "serve", "--foreground", "--patience", o.patience.String(),
		"--home", o.home, "--profile", o.profile, "--permission", o.permission, "--network=" + strconv.FormatBool(o.network)}
	// With no input, it only checks its options.
	output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if said := strings.TrimSpace(string(output)); err != nil && said != "" {
		return nil, fmt.Errorf("%s serve does not run: %s", command[0], said)
	} else if err != nil {
		return nil, fmt.Errorf("%s serve does not run (%w); install dsh-gateway beside dsh-fleet or on PATH, or name it with --gateway", command[0], err)
	}
	return command, nil
}

// A host is a running worker.
type host struct {
	temporal client.Client
	command  []string
	self     seating
	seats    sync.Map // from a session to its *gateway
}

// work returns once ctx has ended and the seats that were taken are free.
func (f *fleet) work(ctx context.Context, options workerOptions) (err error) {
	if options.slots < 1 {
		return errors.New("--slots must be at least 1")
	}
	machine, _ := os.Hostname() // The process's id will do.
	h := &host{self: seating{Queue: f.queue + "/" + rand.Text(), Worker: cmp.Or(options.name, fmt.Sprintf("%s:%d", machine, os.Getpid()))}}
	if h.command, err = options.serveCommand(ctx); err != nil {
		return err
	}
	if h.temporal, err = f.dialPatiently(ctx, slog.LevelError); err != nil {
		return err
	}
	defer h.temporal.Close()
	failed := make(chan error, 2)
	report := func(err error) { failed <- err }

	own := worker.New(h.temporal, h.self.Queue, worker.Options{
		LocalActivityWorkerOnly: true, MaxConcurrentWorkflowTaskPollers: pollers, WorkerStopTimeout: protocol.Beat, OnFatalError: report,
	})
	own.RegisterWorkflowWithOptions(exchange, workflow.RegisterOptions{Name: exchangeWorkflow})
	own.RegisterActivityWithOptions(h.relay, activity.RegisterOptions{Name: relayActivity})
	shared := worker.New(h.temporal, f.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: options.slots, MaxConcurrentWorkflowTaskPollers: pollers, WorkerStopTimeout: longestSeat, OnFatalError: report,
	})
	shared.RegisterWorkflowWithOptions(seat, workflow.RegisterOptions{Name: seatWorkflow})
	shared.RegisterWorkflowWithOptions(rollCall, workflow.RegisterOptions{Name: rollCallWorkflow})
	shared.RegisterActivityWithOptions(h.hold, activity.RegisterOptions{Name: holdActivity})
	for _, w := range []worker.Worker{own, shared} { // They stop in the other order, as a seat needs its exchanges.
		if err := w.Start(); err != nil {
			return err
		}
		defer w.Stop()
	}
	say("worker %s is on the queue %q; slots: %d", h.self.Worker, f.queue, options.slots)
	select {
	case <-ctx.Done():
		say("worker %s takes no more children, and ends once its own are done", h.self.Worker)
		return nil
	case err := <-failed:
		return err
	}
}

// hold is a seat's activity. It runs a gateway until the session is closed, or the seat is gone.
func (h *host) hold(ctx context.Context, b booking) error {
	g, err := startGateway(h.command)
	if err != nil {
		return fmt.Errorf("%s cannot start its gateway: %w", h.self.Worker, err)
	}
	defer g.stop()
	h.seats.Store(b.Session, g)
	defer h.seats.CompareAndDelete(b.Session, g)
	info := activity.GetInfo(ctx)
	if err := h.temporal.SignalWorkflow(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID, seatedSignal, h.self); err != nil {
		return fmt.Errorf("%s cannot announce itself: %w", h.self.Worker, err)
	}
	const beatsPerTimeout = 6
	beats, unvisited := time.Tick(b.Heartbeat/beatsPerTimeout), time.After(firstPatience)
	for {
		select {
		case <-g.closed:
			return nil
		case <-g.exited:
			return fmt.Errorf("its gateway on %s has ended, as it was killed or nobody collected its work in time", h.self.Worker)
		case <-unvisited:
			if !g.visited.Load() {
				return errors.New("nobody came to the seat")
			}
		case <-beats:
			if h.isGivenUp(ctx, info.TaskToken, b.Heartbeat) {
				return errors.New("the server has given the seat up")
			}
		}
	}
}

// isGivenUp sends a heartbeat. Unlike the SDK's own, one that fails ends no child: only the server's word does.
func (h *host) isGivenUp(ctx context.Context, token []byte, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := h.temporal.RecordActivityHeartbeat(ctx, token)
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone || temporal.IsCanceledError(err)
}

// relay is an exchange's activity.
func (h *host) relay(ctx context.Context, sent part) (part, error) {
	if g, seated := h.seats.Load(sent.Session); seated {
		return g.(*gateway).take(ctx, sent)
	}
	return part{}, errors.New("it has no such seat")
}

// withoutTemporal keeps the way to the queue, which can start children anywhere, from a gateway's.
func withoutTemporal(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
}
