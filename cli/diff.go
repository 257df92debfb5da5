package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) diff() *cobra.Command {
	var stat bool
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: "Print the change in a child's worktree",
		Long: `Print all that a child has changed in its worktree so far, as a patch that git apply takes.
A worktree is the copy of your checkout that a child gets with --worktree.`,
		Example: `  dsh-gateway diff 3f2a
  dsh-gateway diff 3f2a --stat`,
		Args: asInUsage,
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, args []string) error {
			look := me.Diff
			if stat {
				look = me.DiffStat
			}
			changes, err := look(ctx, args[0])
			if err != nil {
				return err
			}
			if len(changes.Files) == 0 {
				a.notef("%s has changed nothing", changes.ID)
			}
			a.warnOfLeftOut(changes.LeftOut)
			return a.report(changes, func() error {
				if stat {
					return printText(display.Stat(changes.Stat))
				}
				return printText(changes.Patch)
			})
		}),
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "count each file's added and deleted lines, in place of the patch")
	return cmd
}
