package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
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
		Args: noOperands,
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
		stream := stdio()
		if err = gateway.ServeMCP(ctx, stream, options); err != nil && !display.IsTerminal(os.Stdin) {
			serveFault(ctx, gateway, stream)
		}
		return err
	})
	return command
}

// serveFault tells a host's model what is wrong with the configuration, if anything is, until
// the host hangs up. Of a server that exits, a host shows only that it failed.
func serveFault(ctx context.Context, gateway *bridge.Gateway, stream io.ReadWriteCloser) {
	const reconnect = "reconnect the gateway's MCP server, or restart this program"
	explain := func(err error) string {
		return fmt.Sprintf("The gateway cannot hand work to Codex, Claude Code or any other agent, as its configuration has a fault: %s. "+
			"Tell the user to mend that, check it with `dsh-gateway config show`, and then %s.", fault.Message(err), reconnect)
	}
	_, err := gateway.Providers()
	if err == nil {
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: version.Name, Version: version.String()}, &mcp.ServerOptions{Instructions: explain(err)})
	tool := &mcp.Tool{Name: "subagent", Description: explain(err), InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := "The gateway's configuration has been mended. Tell the user to " + reconnect + "."
		if _, err := gateway.Providers(); err != nil {
			text = explain(err)
		}
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
	_ = server.Run(ctx, &mcp.IOTransport{Reader: stream, Writer: stream}) // The fault is what the command reports.
}
