package cli

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// chatDoor completes a command that serves chats on standard input and output.
func (a *app) chatDoor(command *cobra.Command, flags *requestFlags, serve func(context.Context, *seam.Service, io.ReadWriteCloser, seam.Request) error) *cobra.Command {
	flags.addTo(command)
	for _, refused := range []string{"worktree", "setup", "fork", "fallback", "schema", "image"} {
		_ = command.Flags().MarkHidden(refused) // The flag is there.
	}
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		env, inside, err := proc.DoorEnv()
		if err != nil {
			return usage("%v", err)
		}
		gateway, err := bridge.Open(bridge.Options{Home: a.home, Profile: a.profile, Env: env, Progress: a.progress()})
		if err != nil {
			return err
		}
		defer func() { _ = gateway.Close() }() // Chats are on disk as they go.
		defaults, err := flags.withRow(gateway)
		if err != nil {
			return err
		}
		if len(defaults.Fallback) == 0 {
			defaults.Fallback = nil // A chat refuses even the empty list of --fallback "".
		}
		if err := cmp.Or(a.checkSwitchedOff(gateway, flags, defaults), gateway.CheckChat(defaults)); err != nil {
			return err
		}
		if inside {
			// The child's own tools come as an MCP server, and count its depth.
			defaults.MaxDepth = new(0)
		}
		return serve(cmd.Context(), gateway.Service, stdio(), defaults)
	}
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
	return wire.Duplex(input, stdout)
}
