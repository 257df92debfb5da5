package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) mapItems() *cobra.Command {
	var flags requestFlags
	var concurrency int
	var rerunCut bool
	command := &cobra.Command{
		Use:   "map -p PROVIDER PROMPT",
		Short: "Run one child for each line of standard input",
		Long: `Run one child for each line of standard input, which takes the place of {} in PROMPT. Each result
is printed as a line of JSON, in the order of the input. If you give a --key and run the command
again, only the lines that have no answer yet are run.`,
		Example: `  git ls-files '*.go' | dsh-gateway map -p codex --key audit "List the unchecked errors in {}"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the prompt as one argument, in quotes; standard input has the items")
			}
			return flags.requireProvider()
		},
	}
	command.Flags().IntVar(&concurrency, "concurrency", 0, concurrencyHelp)
	command.Flags().StringVar(&flags.request.Key, "key", "", "if this `key` was used from this directory before, go on with that map")
	command.Flags().BoolVar(&rerunCut, "rerun-cut", false, rerunCutHelp)
	flags.addToRun(command)
	command.RunE = a.withEngine(func(ctx context.Context, gateway *bridge.Gateway, engine workflow.Engine, args []string) error {
		request, err := a.runDefaults(gateway, &flags)
		if err != nil {
			return err
		}
		items, err := readItems(ctx)
		if err != nil {
			return err
		}
		job, err := workflow.Map(args[0], items)
		if err != nil {
			return err
		}
		if len(items) == 0 {
			warnf("standard input has no items, so nothing was started")
			return nil
		}
		me := gateway.Person(".")
		request.Label, job.Concurrency, job.RerunCut = cmp.Or(request.Label, "map: "+args[0]), concurrency, rerunCut
		run, err := engine.Start(ctx, me, request, job)
		if err == nil && run.Reused {
			run, err = resumeMap(ctx, me, engine, run, request, job)
		}
		if err != nil {
			return err
		}
		noteStart(run.Receipt)
		return a.attend(ctx, me, run, false)
	})
	return command
}

// resumeMap refuses another provider, whose results would pass for that one's.
func resumeMap(ctx context.Context, me *seam.Caller, engine workflow.Engine, run workflow.Run, request seam.Request, job workflow.Job) (workflow.Run, error) {
	earlier, err := me.Get(run.ID)
	if err != nil {
		return run, err
	}
	if run.Job.Items() == nil || earlier.Provider != request.Provider {
		return run, usage("%s (%q on %s) already has this key; use a new one", run.ID, earlier.Label, earlier.Provider)
	}
	if err := inner.Of(me).SetLimits(run.ID, limitsOf(request)); err != nil {
		return run, err
	}
	warnf("%s already has this key, so it goes on; of its options, only the limits can change", run.ID)
	return engine.Resume(ctx, me, run.ID, func(was *workflow.Job) { *was = job })
}

// readItems returns the lines of standard input that are not blank.
func readItems(ctx context.Context) (items []string, _ error) {
	if display.IsTerminal(os.Stdin) {
		return nil, usage("there are no items; pipe them in, one a line")
	}
	input, err := readStdin(ctx)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(input), "\n") {
		switch {
		case strings.Contains(line, "\x00"):
			return nil, usage("line %d of standard input holds a NUL; give one item a line, without -z or -print0", i+1)
		case !utf8.ValidString(line):
			return nil, usage("line %d of standard input is not UTF-8 text; convert it, for example with iconv", i+1)
		case strings.TrimSpace(line) != "":
			items = append(items, line)
		}
	}
	return items, nil
}
