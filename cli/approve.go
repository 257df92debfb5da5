package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) approvals() *cobra.Command {
	return &cobra.Command{
		Use:   "approvals",
		Short: "List the requests that wait for you",
		Long: `List the requests that wait for you. A child that was started with --approvals ask makes one when
it wants to go beyond its permission, and waits until you answer with approve or deny.`,
		Example: "  dsh-gateway approvals",
		Args:    noOperands,
		RunE: a.asPerson(owned, func(_ context.Context, me *seam.Caller, _ []string) error {
			questions, err := me.Questions()
			if err != nil {
				return err
			}
			return a.report(questions, func() error {
				if len(questions) == 0 {
					a.notef("No request is waiting.")
				}
				return display.Questions(stdout, questions)
			})
		}),
	}
}

func (a *app) approve() *cobra.Command {
	return a.decide("approve", "Grant a child's request to go beyond its permission, once", true)
}

func (a *app) deny() *cobra.Command {
	return a.decide("deny", "Turn down a child's request", false)
}

func (a *app) decide(name, short string, allow bool) *cobra.Command {
	return &cobra.Command{
		Use: name + " REQUEST", Short: short, Long: short + ".\nREQUEST is the id that approvals lists, not the child's.",
		Example: "  dsh-gateway " + name + " 9c1e",
		Args:    asInUsage,
		RunE: a.asPerson(owned, func(_ context.Context, me *seam.Caller, args []string) error {
			if allow {
				if err := policy.MayApprove(enclosingAgent()); err != nil {
					return err
				}
			}
			question, err := me.Decide(args[0], allow)
			if err != nil {
				return err
			}
			return a.report(question, func() error {
				a.notef("%s: %s", question.Child, display.Verdict(question.Approval))
				return nil
			})
		}),
	}
}
