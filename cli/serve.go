package cli

import (
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/serve"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) serve() *cobra.Command {
	var options serve.Options
	var foreground bool
	var hold string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run children for a gateway on another machine",
		Long: `Be the far end of a provider of the kind remote, on standard input and output. Its children
use this machine's providers and logins, and go on while the link is down.`,
		Example: "  # In config.yaml, on the near machine:\n  #   providers:\n  #     box: {kind: remote, provider: codex, command: [ssh, build-box, dsh-gateway, serve]}\n  dsh-gateway serve --permission workspace-write",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Patience < time.Second {
				return usage("--patience is at least 1s")
			}
			if !slices.Contains([]seam.Permission{"", seam.ReadOnly, seam.WorkspaceWrite, seam.FullAccess}, options.Ceiling.Permission) {
				return usage("there is no permission %q; use read-only, workspace-write or danger-full-access", options.Ceiling.Permission)
			}
			if options.Home, err = a.homeDir(); err != nil {
				return err
			}
			options.Profile, options.Env = a.profile, os.Environ()
			if hold != "" {
				return serve.Hold(cmd.Context(), hold, stdio(), options)
			}
			if !foreground {
				options.Detach = func(session string) (io.ReadWriteCloser, error) {
					return proc.Detach(holdArgs(session, options), options.Env)
				}
			}
			return serve.Serve(cmd.Context(), stdio(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Ceiling.Permission), "permission", "", "the widest `level` that a child may have; below full access, it also gets no approval and no sent variable")
	flags.BoolVar(&options.Ceiling.Network, "network", false, "with --permission, let children and their setups have the network")
	flags.DurationVar(&options.Patience, "patience", 8*time.Hour, "end work that nobody has asked about for this `long`")
	flags.BoolVar(&foreground, "foreground", false, "end the child when the link ends")
	flags.StringVar(&hold, "hold", "", "")
	_ = flags.MarkHidden("hold") // It is there.
	return cmd
}

// holdArgs are those of a session's own process.
func holdArgs(session string, options serve.Options) []string {
	return []string{
		"serve", "--hold", session, "--home", options.Home, "--profile", options.Profile, "--patience", options.Patience.String(),
		"--permission", string(options.Ceiling.Permission), "--network=" + strconv.FormatBool(options.Ceiling.Network),
	}
}
