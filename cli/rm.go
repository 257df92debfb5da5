package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) rm() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "rm ID...",
		Short: "Delete settled trees by their ids",
		Long: `Delete each child and all below it, with their transcripts, results and worktrees. What they
spent still counts in usage. A tree that is at work is refused. So is one in which a sent
message still waits, or a worktree holds work that has not been applied, unless you give --force.`,
		Example: "  dsh-gateway rm 3f2a\n  dsh-gateway rm --force 91bc 07de",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, ids []string) error {
			deleted, err := me.Remove(ctx, ids, force)
			if err != nil {
				if len(deleted) > 0 {
					a.notef("children deleted so far: %d; prune removes any files that they left", len(deleted))
				}
				return err
			}
			return a.report(removed{deleted}, func() error { return printText(fmt.Sprintf("children deleted: %d", len(deleted))) })
		}),
	}
	command.Flags().BoolVarP(&force, "force", "f", false, "also delete waiting messages, and work that was never applied")
	return command
}

// removed is what rm reports.
type removed struct {
	Deleted []string `json:"deleted"`
}
