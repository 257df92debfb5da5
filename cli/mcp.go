package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
)

func (a *app) mcp() *cobra.Command {
	var flags requestFlags
	var options bridge.MCPOptions
	command := &cobra.Command{
		Use:   "mcp [-p PROVIDER]",
		Short: "Serve the gateway's tools to Claude Code, Codex or another MCP host",
		Long: `Serve the tools with which a host's model starts and manages children, over MCP on standard input
and output. The host runs this command, and dsh-gateway setup registers it there.

With -p or --tool, the model can start only that kind of child. Flags that describe a child are the
defaults of each one. With --compat codex this stands in for "codex mcp-server", which Codex 0.154 removed.`,
		Example: `  claude mcp add --scope user gateway -- dsh-gateway mcp -p codex
  codex mcp add gateway -- dsh-gateway mcp -p claude-code
  claude mcp add codex -- dsh-gateway mcp --compat codex`,
		Args: cobra.NoArgs,
	}
	flags.addTo(command)
	command.Flags().DurationVar(&options.WaitLimit, "wait-limit", 50*time.Second, `answer "still running" to a call that has taken this long`)
	command.Flags().StringVar(&options.Compat, "compat", "", "serve the tools of another `server` instead: codex")
	command.RunE = a.withGateway(detached, func(ctx context.Context, gateway *bridge.Gateway, _ []string) (err error) {
		if options.WaitLimit <= 0 {
			return usage("--wait-limit must be above zero, and below the host's own timeout")
		}
		if options.Compat != "" && command.Flags().Changed("wait-limit") {
			return usage("with --compat a call blocks until its answer; drop --wait-limit, and bound a turn with --timeout")
		}
		if options.Defaults, err = flags.defaults(); err != nil {
			return err
		}
		options.Row, inner.Of(&options).Adjust = flags.row, a.adjustRows(gateway, &flags, options.Compat)
		return gateway.ServeMCP(ctx, stdio(), options)
	})
	return command
}
