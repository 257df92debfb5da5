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
		Long: `Run children on this machine for a gateway on another, which talks to this command on standard
input and output, usually over SSH. They use this machine's providers and logins, and go on while
the link is down. To use it, add a provider to config.yaml on the other machine:

  providers:
    box: {kind: remote, provider: codex, command: [ssh, build-box, dsh-gateway, serve]}`,
		Example: "  dsh-gateway serve --permission workspace-write",
		Args:    noOperands,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Patience < time.Second {
				return usage("--patience must be at least 1s")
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
	flags.StringVar((*string)(&options.Ceiling.Permission), "permission", "", "give no child more than this `level`; below danger-full-access, also refuse approvals and sent variables")
	flags.BoolVar(&options.Ceiling.Network, "network", false, "with --permission, let children and their setups have the network")
	flags.DurationVar(&options.Patience, "patience", 8*time.Hour, "end work that nobody has asked about for this long")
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
