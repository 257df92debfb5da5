package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

func (f *fleet) devCommand() *cobra.Command {
	var options workerOptions
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole fleet on this machine, to try it",
		Long: `Start a Temporal server and one worker on this machine, and print the provider to add to config.yaml.
This needs Temporal's own command, temporal. The server keeps nothing once it ends, and asks for no
login, so any user of this machine can give the worker work.`,
		Example: "  dsh-fleet dev --slots 4",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.dev(cmd.Context(), options) },
	}
	options.addFlags(cmd)
	return cmd
}

func (f *fleet) dev(ctx context.Context, options workerOptions) error {
	f.address, f.namespace = cmp.Or(f.address, "127.0.0.1:7233"), cmp.Or(f.namespace, "default")
	ip, port, err := net.SplitHostPort(f.address)
	if err != nil {
		return fmt.Errorf("--address cannot be %q: it takes HOST:PORT, such as 127.0.0.1:7233", f.address)
	}
	program, err := environ.LookPath(os.Environ(), "temporal")
	if err != nil {
		return fmt.Errorf("%w; install Temporal's command line (https://docs.temporal.io/cli)", err)
	}
	taken, err := new(net.ListenConfig).Listen(ctx, "tcp", f.address)
	if err != nil {
		return fmt.Errorf("%w; if a Temporal server is there, run dsh-fleet worker, and otherwise choose another --address", err)
	}
	_ = taken.Close() // It was only a look.

	// The server outlasts the worker's draining, and has a keeper so as not to outlast this process.
	serving, stopServer := context.WithCancel(context.WithoutCancel(ctx))
	working, stopWorker := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer stopWorker()
		argv := []string{program, "server", "start-dev", "--headless", "--log-level", "error", "--ip", ip, "--port", port, "--namespace", f.namespace}
		if status, err := proc.Run(serving, proc.Command{Argv: argv, Dir: "/", Env: withoutTemporal(os.Environ())}, proc.Streams{Stderr: stderr}); serving.Err() == nil {
			say("the Temporal server has ended (status %d, %v)", status, err)
		}
	}()
	defer func() { stopServer(); <-ended }()
	_, _ = fmt.Fprintf(stdout, `Put this in the gateway's config.yaml, and use the provider fleet. Ctrl-C ends the fleet.

providers:
  fleet: {kind: remote, provider: codex, command: [dsh-fleet, connect, --address, %q, --namespace, %q, --queue, %q]}

`, f.address, f.namespace, f.queue)
	return f.work(working, options)
}
