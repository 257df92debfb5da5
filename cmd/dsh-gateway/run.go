package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) run() *cobra.Command {
	var flags requestFlags
	var events bool
	command := &cobra.Command{
		Use:   "run -p PROVIDER [PROMPT]",
		Short: "Run one task and print its answer",
		Long: `Run one task in the foreground. Standard output gets the answer and nothing else.
With no argument, the prompt is standard input.`,
		Example: `  dsh-gateway run -p codex "Where is the retry logic?"
  git diff | dsh-gateway run -p claude-code --stdin "Review this change"
  dsh-gateway run -p codex --permission workspace-write "Fix the failing test"`,
		PreRun: func(*cobra.Command, []string) { a.json = a.json || events },
	}
	flags.addWithPromptTo(command)
	command.Flags().BoolVar(&events, "events", false, "stream the events as JSON lines, ending with the result")
	command.RunE = a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		surviveBrokenPipes() // To stop the child in good order if the reader leaves.
		receipt, err := a.startChild(ctx, gateway, &flags, seam.OneShot, args)
		if err != nil {
			return err
		}
		// A signal stops the child, which then ends as any other does.
		me, calm := gateway.Person("."), context.WithoutCancel(ctx)
		defer context.AfterFunc(ctx, func() { _ = me.Stop(calm, receipt.ID) })()
		if err := a.follow(calm, me, receipt.ID, events); err != nil {
			return err
		}
		return a.printResults(calm, me, []string{receipt.ID}, false, 0)
	})
	return command
}

// follow shows a child's events until it has settled.
func (a *app) follow(ctx context.Context, me *seam.Caller, id string, asJSON bool) error {
	child, err := me.Get(id)
	if err != nil {
		return err
	}
	a.notef("%s: started %s, %s", id, child.Provider, child.Permission)
	if asJSON {
		return eachEvent(ctx, me, id, true, func(event seam.Event) error { return printJSON(event) })
	}
	progress := display.NewProgress(a.progress(), child.Workspace)
	defer progress.Close()
	return eachEvent(ctx, me, id, true, func(event seam.Event) error { progress.Add(event); return nil })
}
