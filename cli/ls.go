package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) ls() *cobra.Command {
	var all bool
	var filter seam.Filter
	command := &cobra.Command{
		Use:   "ls",
		Short: "List or search the children of this directory",
		Long: `List the children that were started or work in this directory or below it, whoever started them.
Those that a child has started are shown below it, and form its tree.`,
		Example: `  dsh-gateway ls
  dsh-gateway ls --state running
  dsh-gateway ls --all -p codex --grep "retry logic"`,
		Args: noOperands,
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, _ []string) error {
			scope := seam.ScopeBelow
			if all {
				scope = seam.ScopeAll
			}
			children, err := me.Search(ctx, scope, filter)
			if err != nil {
				return err
			}
			return a.report(children, func() error {
				if len(children) == 0 {
					a.notef("%s", noChildren(all, filter != seam.Filter{}))
					return nil
				}
				return display.Tree(stdout, children)
			})
		}),
	}
	flags := command.Flags()
	flags.BoolVarP(&all, "all", "a", false, "list those of every directory, and archived ones")
	flags.StringVar(&filter.State, "state", "", "list only those in this `state` (running, waiting, settled), or settled with this outcome, such as error")
	flags.VarP((*oneProvider)(&filter.Provider), "provider", "p", "list only those of this `provider`")
	flags.StringVar(&filter.Text, "grep", "", "list only those with this plain `text`, in any case, in a prompt, an answer or the label")
	states := oneOf(string(seam.Running), string(seam.Waiting), string(seam.Settled),
		string(seam.Completed), string(seam.Errored), string(seam.Aborted), string(seam.MaxTokens), string(seam.Refusal))
	_ = command.RegisterFlagCompletionFunc("state", states) // The flag is there.
	return command
}

func noChildren(all, filtered bool) string {
	switch {
	case all && filtered:
		return "No child matches."
	case filtered:
		return "No child here matches; --all searches those of every directory."
	case all:
		return "No children yet; run or start makes one."
	}
	return "No children here; --all lists those of every directory."
}
