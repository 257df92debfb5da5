package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/acp"
)

func (a *app) acp() *cobra.Command {
	var flags requestFlags
	return a.chatDoor(&cobra.Command{
		Use:   "acp -p PROVIDER",
		Short: "Serve a provider to Zed or another editor, over the Agent Client Protocol",
		Long: `Serve a provider as an agent of the Agent Client Protocol, on standard input and output. The editor
runs this command, and dsh-gateway setup zed registers it in Zed. Flags that describe a child are
the defaults of each session, whose permission, model and effort can be changed in the editor.`,
		Example: "  dsh-gateway acp -p dsh --permission workspace-write",
		Args: func(cmd *cobra.Command, args []string) error {
			return cmp.Or(noOperands(cmd, args), flags.requireProvider())
		},
	}, &flags, acp.Serve)
}
