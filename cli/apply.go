package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) apply() *cobra.Command {
	var options seam.ApplyOptions
	cmd := &cobra.Command{
		Use:   "apply ID [-- PATH...]",
		Short: "Bring the change in a child's worktree into your checkout",
		Long: `Bring the change in a child's worktree into the checkout that it was copied from, unstaged. The
child must have settled. If the checkout has since changed in the same places, nothing is applied.
With paths after --, only those files and directories are brought in.`,
		Example: `  dsh-gateway apply 3f2a
  dsh-gateway apply 3f2a --dry-run -- src/retry.go docs
  dsh-gateway apply 3f2a --branch fix-retry`,
		// An empty variable in a script must not turn a part into the whole, or a branch into your files.
		Args: func(cmd *cobra.Command, args []string) error {
			switch dash := cmd.ArgsLenAtDash(); {
			case cmd.Flags().Changed("branch") && options.Branch == "":
				return errors.New("--branch is empty; name a new branch, or leave it out")
			case dash == 1 && len(args) == 1:
				return errors.New("no path follows --; name some, or leave it out")
			case len(args) == 0:
				return errors.New(needsID)
			case len(args) > 1 && dash != 1:
				return errors.New("apply takes one id, and any paths after --")
			}
			return nil
		},
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, args []string) error {
			options.Paths = args[1:]
			applied, err := me.ApplyWith(ctx, args[0], options)
			if err != nil {
				return err
			}
			a.noteApplied(applied)
			return a.report(applied, func() error {
				var lines strings.Builder
				for _, file := range applied.Files {
					lines.WriteString(display.Change(file) + "\n")
				}
				return printText(lines.String())
			})
		}),
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list what would be applied, or the conflicts")
	cmd.Flags().StringVar(&options.Branch, "branch", "", "commit the change on a new branch of this `name`, and leave your files alone")
	return cmd
}

func (a *app) noteApplied(applied seam.Applied) {
	switch {
	case applied.Already && applied.Remaining > 0:
		a.notef("%s: those paths were applied earlier", applied.ID)
	case applied.Already:
		a.notef("%s was applied earlier, and has changed nothing since; dsh-gateway diff %[1]s still prints its patch", applied.ID)
	case len(applied.Files) == 0:
		a.notef("%s has changed nothing", applied.ID)
	case applied.Branch != "" && applied.DryRun:
		a.notef("%s: would be committed on a new branch %s, on top of %.12s", applied.ID, applied.Branch, applied.Parent)
	case applied.Branch != "":
		a.notef("%s: committed as %.12s on the new branch %s, on top of %.12s", applied.ID, applied.Commit, applied.Branch, applied.Parent)
	case applied.DryRun:
		a.notef("%s: would apply cleanly to %s", applied.ID, applied.Checkout)
	default:
		a.notef("%s: applied to %s", applied.ID, applied.Checkout)
	}
	if applied.Remaining > 0 {
		a.notef("changed files that the paths leave in the worktree: %d", applied.Remaining)
	}
	a.warnOfLeftOut(applied.LeftOut)
}

func (a *app) warnOfLeftOut(names []string) {
	for _, name := range names {
		a.notef("left out: %s, as git refuses its name, it is empty and read-only, or the worktree was set up with it; it is still in the worktree", display.Name(name))
	}
}
