package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) prune() *cobra.Command {
	var options seam.PruneOptions
	command := &cobra.Command{
		Use:   "prune",
		Short: "Delete old, settled trees",
		Long: `Delete the settled trees of every directory, with their transcripts and results.
A tree in which a sent message still waits is spared.`,
		Example: "  dsh-gateway prune --older-than 24h --dry-run",
		Args:    cobra.NoArgs,
		RunE: a.asPerson(owned, func(_ context.Context, me *seam.Caller, _ []string) error {
			if options.OlderThan < 0 {
				return usage("--older-than cannot be negative; 0 deletes every settled tree")
			}
			ids, err := me.Prune(options)
			if err != nil {
				return err
			}
			return a.report(map[string]any{"pruned": ids}, func() error {
				if options.DryRun {
					return printText(fmt.Sprintf("children that would be deleted: %d", len(ids)))
				}
				return printText(fmt.Sprintf("children deleted: %d", len(ids)))
			})
		}),
	}
	command.Flags().DurationVar(&options.OlderThan, "older-than", 30*24*time.Hour, "spare trees that were live more recently; a week is 168h")
	command.Flags().BoolVar(&options.Chats, "chats", false, "also delete the sessions of editors and SDK clients")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "only count them")
	return command
}
