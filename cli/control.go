package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) interrupt() *cobra.Command {
	return a.control("interrupt", "End a child's running turn, and keep the child", (*seam.Caller).Interrupt,
		"The children that it started go on. Messages that it has not read wait for the next send or resume.")
}

func (a *app) stop() *cobra.Command {
	return a.control("stop", "Stop a child and all the children below it", (*seam.Caller).Stop,
		"Their processes are gone when this returns, and their work is kept. If start made the child,\nsend makes it go on.")
}

func (a *app) resume() *cobra.Command {
	return a.control("resume", "Deliver the messages that wait for a child", (*seam.Caller).Resume,
		"Messages wait after an interrupt, a stop or a crash. If none does, nothing happens.\nTo go on with a workflow, use workflow resume.")
}

// control makes a command that acts on one child and reports its state.
func (a *app) control(name, short string, act func(*seam.Caller, context.Context, string) error, more string) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Long: short + ".\n" + more,
		Example: "  dsh-gateway " + name + " 3f2a",
		Args:    asInUsage,
		RunE: a.asPerson(detached, func(ctx context.Context, me *seam.Caller, args []string) error {
			if before, err := me.Get(args[0]); err == nil && before.Unreachable && name != "resume" {
				a.notef("%s is unreachable. The %s takes effect when the link returns, even if you do not wait for that.", before.ID, name)
			}
			if err := act(me, ctx, args[0]); err != nil {
				return err
			}
			detail, err := me.Get(args[0])
			if err != nil {
				return err
			}
			return a.report(detail.Child, func() error {
				a.notef("%s: %s; waiting messages: %d", detail.ID, detail.State, detail.WaitingMessages)
				return nil
			})
		}),
	}
}
