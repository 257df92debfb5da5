package cli

import (
	"context"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/web"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

func (a *app) ui() *cobra.Command {
	var port uint16
	var noOpen bool
	command := &cobra.Command{
		Use:   "ui",
		Short: "Start, watch, steer and apply work in a browser",
		Long: `Open a page in your browser that shows every child as it works, whoever started it. There you can
start children and workflows, send them messages, and apply their changes. The page is served on
127.0.0.1, and only the printed link gets in, so keep that to yourself. Children go on when this
command ends.`,
		Example: "  dsh-gateway ui\n  dsh-gateway ui --no-open --port 7420",
		Args:    noOperands,
	}
	command.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	command.Flags().Uint16Var(&port, "port", 0, "listen on this `port` (default a free one)")
	command.RunE = a.withGateway(detached, func(ctx context.Context, gateway *bridge.Gateway, _ []string) error {
		// The page edits config.yaml, which the seam does not guard.
		if marker, inside := proc.FindMarker(nil); inside {
			return policy.MayActAsUser(marker.Child, "open the page", "that is for a person, so ask the user to open it")
		}
		home, err := a.homeDir()
		if err != nil {
			return err
		}
		server, err := web.Listen(web.Options{Service: gateway.Service, Home: home, Profile: a.profile, Env: os.Environ(), Port: int(port)})
		if err != nil {
			return usage("%v; choose another --port, or leave it out", err)
		}
		if err := a.report(map[string]string{"url": server.Link()}, func() error { return printText(server.Link()) }); err != nil {
			return err
		}
		a.notef("Press Ctrl-C to close the page. Children go on.")
		if !noOpen {
			defer a.openBrowser(ctx, server.Link())()
		}
		return server.Serve(ctx)
	})
	return command
}

// openBrowser works in the background. Its result must be called, to tidy up.
func (a *app) openBrowser(ctx context.Context, link string) (tidy func()) {
	ctx, cancel := context.WithCancel(ctx)
	var opening sync.WaitGroup
	opening.Go(func() {
		if err := web.Open(ctx, link); err != nil {
			a.notef("No browser could be opened (%v). Open the link yourself.", err)
		}
	})
	return func() { cancel(); opening.Wait() }
}
