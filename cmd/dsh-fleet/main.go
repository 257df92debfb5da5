// Dsh-fleet spreads the children of a dsh-gateway over many machines, by way of Temporal.
// A worker runs children through its machine's own gateway, and connect is the command of a
// remote provider. Run it with --help for its commands; docs/guides/fleet.md is the guide.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

var stdout, stderr = os.Stdout, os.Stderr

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second signal ends this process at once, and its children with it.
	if err := root().ExecuteContext(ctx); err != nil {
		say("%v", err)
		os.Exit(1)
	}
}

func say(format string, args ...any) { _, _ = fmt.Fprintf(stderr, "dsh-fleet: "+format+"\n", args...) }

// A fleet is a task queue, and the way to its server.
type fleet struct{ address, namespace, queue string }

func root() *cobra.Command {
	f := &fleet{}
	root := &cobra.Command{
		Use:   "dsh-fleet",
		Short: "Run the children of a dsh-gateway on many machines, by way of Temporal",
		Long: `Run the children of a dsh-gateway on many machines, by way of Temporal.
It takes Temporal's usual settings: temporal.toml, and TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
TEMPORAL_API_KEY, TEMPORAL_TLS_* and TEMPORAL_PROFILE.`,
		Example: "  dsh-fleet dev",
		Version: version.String(), SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&f.address, "address", "", "`HOST:PORT` of Temporal's server (default $TEMPORAL_ADDRESS, else 127.0.0.1:7233)")
	flags.StringVar(&f.namespace, "namespace", "", "Temporal's `namespace` (default $TEMPORAL_NAMESPACE, else default)")
	flags.StringVar(&f.queue, "queue", "agents", "`name` of the task queue that the workers share")
	root.AddCommand(f.workerCommand(), f.connectCommand(), f.devCommand())
	return root
}

func (f *fleet) workerCommand() *cobra.Command {
	var options workerOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run children on this machine, through its own dsh-gateway",
		Long: `Run children on this machine, with its own providers and logins. At SIGTERM or Ctrl-C it takes
no more, and exits once those that it has are done. A second signal ends them.`,
		Example: "  dsh-fleet worker --address temporal.example:7233 --slots 4 --permission workspace-write",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.work(cmd.Context(), options) },
	}
	options.addFlags(cmd)
	return cmd
}

func (f *fleet) connectCommand() *cobra.Command {
	var heartbeat time.Duration
	cmd := &cobra.Command{
		Use:     "connect",
		Short:   "Be the command of a remote provider",
		Long:    "Join a provider of the kind remote, on standard input and output, to the first worker that has a free slot.",
		Example: "  # In config.yaml:\n  #   providers:\n  #     fleet: {kind: remote, provider: codex, command: [dsh-fleet, connect]}\n  dsh-fleet connect --queue agents",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if heartbeat < time.Second {
				return errors.New("--heartbeat is at least 1s")
			}
			return f.connect(cmd.Context(), wire.Duplex(os.Stdin, stdout), heartbeat)
		},
	}
	cmd.Flags().DurationVar(&heartbeat, "heartbeat", 30*time.Second, "count a worker as lost once the server has not heard from it for this `long`")
	return cmd
}

// dial logs what is at least as grave as level.
func (f *fleet) dial(ctx context.Context, level slog.Level) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("the settings for Temporal cannot be read: %w", err)
	}
	options.HostPort, options.Namespace = cmp.Or(f.address, options.HostPort, client.DefaultHostPort), cmp.Or(f.namespace, options.Namespace)
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level})))
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("the Temporal server at %s cannot be reached (%w); check --address, or start one with dsh-fleet dev", options.HostPort, err)
	}
	return temporal, nil
}

// dialPatiently outlasts the restart of a server.
func (f *fleet) dialPatiently(ctx context.Context, level slog.Level) (client.Client, error) {
	waits := backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(15*time.Second))
	return backoff.RetryWithData(func() (client.Client, error) { return f.dial(ctx, level) }, backoff.WithContext(waits, ctx))
}
