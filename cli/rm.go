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
		Short: "Delete children by their ids",
		Long: `Delete each child and all the children below it, with their transcripts, answers and worktrees.
They must have settled. Without --force, nothing is deleted if a message still waits for one of
them, or a worktree holds a change that was not applied. What they spent still counts in usage.`,
		Example: "  dsh-gateway rm 3f2a\n  dsh-gateway rm --force 91bc 07de",
		Args:    asInUsage,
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
