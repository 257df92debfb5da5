package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) exec() *cobra.Command {
	return &cobra.Command{
		Use:   "exec ID -- COMMAND...",
		Short: "Run a command where a child works, in its sandbox",
		Long: `Run a command where a child works, with the child's environment and in its sandbox, and
exit with the command's status. What it writes in a worktree becomes part of the child's change.`,
		Example: `  dsh-gateway exec 3f2a -- go test ./...
  dsh-gateway exec 3f2a -- bash -c 'npm test 2>&1 | tail'`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < 2 || command.ArgsLenAtDash() != 1 {
				return errors.New("give a child's id, then --, then the command")
			}
			return nil
		},
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, args []string) error {
			//nolint:forbidigo // The command writes for itself, and may want a terminal.
			status, err := me.Exec(ctx, args[0], seam.Command{Args: args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
			if err != nil || status == 0 {
				return err
			}
			return exit(status)
		}),
	}
}
