package cli

import (
	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
)

func (a *app) sdk() *cobra.Command {
	return a.chatDoor(&cobra.Command{
		Use:   "sdk [-p PROVIDER]",
		Short: "Serve the providers to dsh or its SDK client",
		Long: `Serve the providers over the dsh SDK protocol, on standard input and output. The client runs this
command, and names the provider when it initializes. Flags that describe a child are the defaults
of each session.`,
		Example: "  dsh-gateway sdk -p codex",
		Args:    noOperands,
	}, new(requestFlags), sdkrpc.Serve)
}
