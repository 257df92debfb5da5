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
		Short: "Delete old, settled trees and unused build caches",
		Long: `Delete the settled trees of every directory, with their transcripts, results and
worktrees. A tree is spared if a sent message still waits in it, or a worktree
holds work that has not been applied. Build caches that no child has used for as long go too.`,
		Example: "  dsh-gateway prune --older-than 24h --dry-run",
		Args:    cobra.NoArgs,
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
	command.Flags().DurationVar(&options.OlderThan, "older-than", 30*24*time.Hour, "spare trees and caches that were in use more recently; a week is 168h")
	command.Flags().BoolVar(&options.Chats, "chats", false, "also delete the sessions of editors and SDK clients")
	command.Flags().BoolVar(&options.Unapplied, "unapplied", false, "also delete worktrees whose work was never applied, or is only ignored files")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only count them")
	return command
}
