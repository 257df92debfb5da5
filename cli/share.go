package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) share() *cobra.Command {
	var revoke bool
	command := &cobra.Command{
		Use:   "share ID",
		Short: "Let Claude Code or Codex read a child of yours",
		Long: `Let Claude Code, Codex or another MCP host use a child that you started, once you tell it the id.
The host can wait for the child and all below it, read their answers and changes, and fork them.
It cannot give them work or stop them. A fork is the host's own child, with a copy of the change,
which the host can then apply.`,
		Example: "  dsh-gateway share 3f2a\n  dsh-gateway share --revoke 3f2a",
		Args:    asInUsage,
		RunE: a.asPerson(owned, func(_ context.Context, me *seam.Caller, args []string) error {
			if !revoke {
				if err := policy.MayShare(enclosingAgent()); err != nil {
					return err
				}
			}
			if err := me.Share(args[0], !revoke); err != nil {
				return err
			}
			child, err := me.Get(args[0])
			if err != nil {
				return err
			}
			return a.report(sharing{child.ID, child.Shared}, func() error {
				if child.Shared {
					a.notef(`%s is shared. Tell your host: "Read the gateway's agent %[1]s".`, child.ID)
				} else {
					a.notef("%s is not shared.", child.ID)
				}
				return nil
			})
		}),
	}
	command.Flags().BoolVar(&revoke, "revoke", false, "stop sharing the child")
	return command
}

// sharing is what share reports.
type sharing struct {
	ID     string `json:"id"`
	Shared bool   `json:"shared"`
}
