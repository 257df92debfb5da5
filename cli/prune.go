package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) prune() *cobra.Command {
	var options seam.PruneOptions
	command := &cobra.Command{
		Use:   "prune",
		Short: "Delete old children and unused build caches",
		Long: `Delete the children of every directory that settled more than 30 days ago, with their transcripts,
answers and worktrees, and the build caches that no child has used for as long. A child and all
below it are spared if a message still waits for one, or a worktree holds a change that was not applied.`,
		Example: `  dsh-gateway prune
  dsh-gateway prune --older-than 24h --dry-run`,
		Args: noOperands,
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, _ []string) error {
			if options.OlderThan < 0 {
				return usage("--older-than cannot be negative; 0 deletes every settled tree")
			}
			pruned, err := me.Prune(ctx, options)
			if err != nil {
				if len(pruned.Deleted) > 0 && !options.DryRun {
					a.notef("children deleted so far: %d; prune again to finish", len(pruned.Deleted))
				}
				return err
			}
			if len(pruned.Unapplied) > 0 {
				a.notef("spared for their unapplied work, which --unapplied deletes too: %s", strings.Join(pruned.Unapplied, " "))
			}
			return a.report(pruned, func() error {
				deleted := "deleted"
				if options.DryRun {
					deleted = "that would be deleted"
				}
				counts := fmt.Sprintf("children %s: %d", deleted, len(pruned.Deleted))
				if pruned.Caches > 0 {
					counts += fmt.Sprintf("\nbuild caches %s: %d", deleted, pruned.Caches)
				}
				return printText(counts)
			})
		}),
	}
	command.Flags().DurationVar(&options.OlderThan, "older-than", 30*24*time.Hour, "spare what was in use more recently than this; a week is 168h")
	command.Flags().BoolVar(&options.Chats, "chats", false, "also delete the sessions of editors and SDK clients")
	command.Flags().BoolVar(&options.Unapplied, "unapplied", false, "also delete worktrees whose work was never applied, or is only ignored files")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only count what would be deleted")
	return command
}
