package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) apply() *cobra.Command {
	return &cobra.Command{
		Use:   "apply ID",
		Short: "Bring a child's changes from its worktree into the checkout",
		Long: `Bring a settled child's changes into the checkout that its worktree was made from,
unstaged. If any conflict with what has changed there since, nothing is applied.`,
		Example: "  dsh-gateway apply 3f2a",
		Args:    cobra.ExactArgs(1),
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, args []string) error {
			applied, err := me.Apply(ctx, args[0])
			switch {
			case err != nil:
				return err
			case applied.Already:
				a.notef("%s was applied earlier, and has changed nothing since; dsh-gateway diff %[1]s still prints its patch", applied.ID)
			case len(applied.Files) == 0:
				a.notef("%s has changed nothing", applied.ID)
			default:
				a.notef("%s: applied to %s", applied.ID, applied.Checkout)
			}
			a.warnOfLeftOut(applied.LeftOut)
			return a.report(applied, func() error {
				var lines strings.Builder
				for _, file := range applied.Files {
					lines.WriteString(display.Change(file) + "\n")
				}
				return printText(lines.String())
			})
		}),
	}
}

func (a *app) warnOfLeftOut(names []string) {
	for _, name := range names {
		a.notef("left out: %s, as git refuses its name or it is empty and read-only; it is still in the worktree", display.Name(name))
	}
}
