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
	"strings"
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
	if err := execute(ctx, os.Args[1:]); err != nil {
		say("%v", err)
		os.Exit(1)
	}
}

// execute points to the help if the command line is malformed.
func execute(ctx context.Context, args []string) error {
	program, parsed := root(), false
	program.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	program.SetArgs(args)
	command, err := program.ExecuteContextC(ctx)
	if err != nil && !parsed {
		problem, suggestions, _ := strings.Cut(err.Error(), "\n")
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s; see %s --help\n%s", problem, command.CommandPath(), suggestions)))
	}
	return err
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

Each machine of the fleet runs a worker, which takes children from a queue on a Temporal server.
Your own gateway reaches that queue through connect. To try it all on one machine, use dev.

Temporal's usual settings apply: temporal.toml, TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE,
TEMPORAL_API_KEY, TEMPORAL_TLS_* and TEMPORAL_PROFILE.`,
		Example: "  dsh-fleet dev",
		Version: version.String(), SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&f.address, "address", "", "reach Temporal's server at this `HOST:PORT` (default $TEMPORAL_ADDRESS, else 127.0.0.1:7233)")
	flags.StringVar(&f.namespace, "namespace", "", "use this `namespace` of the server (default $TEMPORAL_NAMESPACE, else default)")
	flags.StringVar(&f.queue, "queue", "agents", "use the queue of this `name`")
	root.AddCommand(f.workerCommand(), f.connectCommand(), f.devCommand())
	// Left alone, help answers a mistyped name with success.
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error { _, _, err := root.Find(topic); return err }
	return root
}

func (f *fleet) workerCommand() *cobra.Command {
	var options workerOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run children from the queue on this machine",
		Long: `Take children from the queue, and run them with this machine's dsh-gateway, providers and logins.
At Ctrl-C or SIGTERM the worker takes no more, and exits once its children are done. A second
signal stops them.`,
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
		Use:   "connect",
		Short: "Connect a gateway to the fleet's workers",
		Long: `Hand a gateway's child to the first worker that has a free slot. The gateway runs this command
itself, and talks to it on standard input and output. To use it, add a provider to config.yaml:

  providers:
    fleet: {kind: remote, provider: codex, command: [dsh-fleet, connect]}`,
		Example: "  dsh-fleet connect --address temporal.example:7233 --queue agents",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if heartbeat < time.Second {
				return errors.New("--heartbeat must be at least 1s")
			}
			return f.connect(cmd.Context(), wire.Duplex(os.Stdin, stdout), heartbeat)
		},
	}
	cmd.Flags().DurationVar(&heartbeat, "heartbeat", 30*time.Second, "count a worker as lost once the server has not heard from it for this long")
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
