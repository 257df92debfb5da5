package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) usage() *cobra.Command {
	var here bool
	var days uint16
	command := &cobra.Command{
		Use:   "usage",
		Short: "Show the tokens and money that children have spent",
		Long: `Total the tokens and the known cost by provider, model, tree and day. A tree is a child with all
the children below it, and deleted ones still count. What each provider last reported of its rate
limits is shown too.`,
		Example: "  dsh-gateway usage\n  dsh-gateway usage --days 7 --here",
		Args:    noOperands,
	}
	command.Flags().Uint16Var(&days, "days", 0, "count only the last `N` days, today included")
	command.Flags().BoolVar(&here, "here", false, "count only the trees of this directory and those below it")
	command.RunE = a.asPerson(owned, func(_ context.Context, me *seam.Caller, _ []string) error {
		scope, since := seam.ScopeAll, time.Time{}
		if here {
			scope = seam.ScopeBelow
		}
		if year, month, day := time.Now().Date(); days > 0 {
			since = time.Date(year, month, day+1-int(days), 0, 0, 0, 0, time.Local)
		}
		spending, err := me.Spending(scope, since)
		if err != nil {
			return err
		}
		return a.report(spending, func() error {
			if spending.Total == (seam.Usage{}) {
				a.notef("No child has reported any usage.")
			} else if err := display.Spending(stdout, spending); err != nil {
				return err
			}
			return display.Quota(stdout, spending.Quota)
		})
	})
	return command
}
