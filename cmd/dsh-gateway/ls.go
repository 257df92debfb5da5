package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) ls() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "ls",
		Short:   "List the children of this directory as a tree",
		Long:    "List the children that were started from this directory or work in it, whoever started them.",
		Example: "  dsh-gateway ls --all --json",
		Args:    cobra.NoArgs,
		RunE: a.asPerson(owned, func(_ context.Context, me *seam.Caller, _ []string) error {
			scope, none := seam.ScopeWorkspace, "No children here; --all lists those of every directory."
			if all {
				scope, none = seam.ScopeAll, "No children yet; run or start makes one."
			}
			children, err := me.List(scope)
			if err != nil {
				return err
			}
			return a.report(children, func() error {
				if len(children) == 0 {
					a.notef("%s", none)
					return nil
				}
				return display.Tree(stdout, children)
			})
		}),
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "list those of every directory, and archived ones")
	return command
}
