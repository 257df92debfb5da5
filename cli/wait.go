package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) wait() *cobra.Command {
	var first bool
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for children, and print their answers",
		Long: `Wait until each child has settled, and print its latest answer. The exit status is 0 only if all
of them completed. Ctrl-C ends the waiting, and the children go on.`,
		Example: `  dsh-gateway wait 3f2a
  dsh-gateway wait 3f2a 91bc --timeout 10m`,
		Args: asInUsage,
		RunE: a.asPerson(owned, func(ctx context.Context, me *seam.Caller, ids []string) error {
			if timeout < 0 {
				return usage("--timeout cannot be negative; leave it out to wait without a limit")
			}
			return a.printResults(ctx, me, ids, first, timeout)
		}),
	}
	command.Flags().BoolVar(&first, "any", false, "wait only until the first has settled")
	command.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long; the children go on")
	return command
}

// printResults returns the exit of the first child that did not complete.
func (a *app) printResults(ctx context.Context, me *seam.Caller, ids []string, firstOnly bool, timeout time.Duration) (status error) {
	options, began := seam.WaitOptions{Any: true}, time.Now()
	for {
		if timeout != 0 {
			options.Timeout = max(timeout-time.Since(began), time.Nanosecond)
		}
		waited, err := me.Wait(ctx, ids, options)
		if err != nil {
			return err
		}
		a.noteReports(waited.Mail)
		for _, result := range waited.Results {
			child, err := me.Get(result.ID)
			if err = cmp.Or(err, a.printResult(result, child.Request)); err != nil {
				return err
			}
			status = cmp.Or(status, exitFor(result))
		}
		switch ids = waited.Running; {
		case len(ids) == 0, firstOnly && len(waited.Results) > 0:
			return status
		case timeout != 0 && time.Since(began) >= timeout:
			_, _ = fmt.Fprintf(stderr, "still running after %v: %s\n", timeout, strings.Join(ids, " "))
			return exitTimeout
		}
	}
}

func (a *app) noteReports(mail []seam.Mail) {
	for _, m := range mail {
		if m.Kind == "report" {
			a.notef("%s reports: %s", m.Child, m.Text)
		}
	}
}
