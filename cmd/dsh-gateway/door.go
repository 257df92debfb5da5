package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// chatDoor completes a command that serves chats on standard input and output.
func (a *app) chatDoor(command *cobra.Command, flags *requestFlags, serve func(context.Context, *seam.Service, io.ReadWriteCloser, seam.Request) error) *cobra.Command {
	flags.addTo(command)
	command.RunE = a.withGateway(hosting, func(ctx context.Context, gateway *bridge.Gateway, _ []string) error {
		defaults, err := flags.withRow(gateway)
		if err != nil {
			return err
		}
		if defaults.Schema != nil || defaults.Images != nil {
			return usage("--schema and --image belong to one task, and this door serves conversations; leave them out")
		}
		if _, err := gateway.Providers(); err != nil {
			return err
		}
		return serve(ctx, gateway.Service, stdio(), defaults)
	})
	return command
}

// stdio returns the stream to the process at the other end of standard input and
// output. Closing it ends a read, and that process's leaving does not kill this one.
func stdio() io.ReadWriteCloser {
	surviveBrokenPipes()
	input, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, os.Stdin)
		feed.CloseWithError(err)
	}()
	return wire.Duplex(input, os.Stdout)
}
