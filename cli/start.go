package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) start() *cobra.Command {
	var flags requestFlags
	command := &cobra.Command{
		Use:   "start -p PROVIDER [PROMPT]",
		Short: "Start a child in the background, and print its id",
		Long: `Start a child in the background, and print its id. It outlives this shell: wait prints its
answer, and send gives it more to do. Without PROMPT, the task is read from standard input.

The child can only read, unless you give it --permission workspace-write.`,
		Example: `  id=$(dsh-gateway start -p codex "Review the last commit")
  dsh-gateway wait $id
  dsh-gateway send $id --wait "Explain finding 2"`,
	}
	flags.addWithPromptTo(command)
	command.RunE = a.withGateway(detached, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		receipt, err := a.startChild(ctx, gateway, &flags, seam.Continuable, args)
		if err != nil {
			return err
		}
		noteStart(receipt)
		return a.report(receipt, func() error { return printText(receipt.ID) })
	})
	return command
}
