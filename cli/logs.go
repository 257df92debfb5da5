package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) logs() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "logs ID",
		Short: "Print all that a child has said and done",
		Long: `Print a child's transcript: its messages, tool calls and answers. With --json there is one event
on each line, and a tool's output is printed as it was stored.`,
		Example: `  dsh-gateway logs 3f2a
  dsh-gateway logs --follow 3f2a`,
		Args: asInUsage,
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, args []string) error {
			if a.json {
				return eachEvent(ctx, me, args[0], follow, func(event seam.Event) error { return printJSON(event) })
			}
			transcript := display.Transcript{W: stdout}
			return cmp.Or(eachEvent(ctx, me, args[0], follow, transcript.Add), transcript.Close())
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the child has settled")
	return command
}

func eachEvent(ctx context.Context, me *seam.Caller, id string, follow bool, show func(seam.Event) error) error {
	for event, err := range me.Events(ctx, id, 0, follow) {
		if err == nil {
			err = show(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
