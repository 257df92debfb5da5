package main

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
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) mapItems() *cobra.Command {
	var flags requestFlags
	var concurrency int
	var rerunCut bool
	command := &cobra.Command{
		Use:   "map -p PROVIDER PROMPT",
		Short: "Run one child for each line of standard input",
		Long: `Run one child for each line of standard input, which replaces {} in the prompt. Print each result as a
line of JSON with its item, in the order of the input. With the same --key, only what is missing runs again.`,
		Example: `  git ls-files '*.go' | dsh-gateway map -p codex --key audit "List the unchecked errors in {}"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the prompt as one argument, in quotes; standard input has the items")
			}
			return flags.requireProvider()
		},
	}
	command.Flags().IntVar(&concurrency, "concurrency", 0, concurrencyHelp)
	command.Flags().StringVar(&flags.request.Key, "key", "", "a `key` that was used before from this directory resumes that map")
	command.Flags().BoolVar(&rerunCut, "rerun-cut", false, rerunCutHelp)
	flags.addTo(command)
	command.RunE = a.withEngine(func(ctx context.Context, gateway *bridge.Gateway, engine workflow.Engine, args []string) error {
		surviveBrokenPipes() // To stop the run if the reader leaves.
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
			run, err = a.resumeMap(ctx, me, engine, run, request, job)
		}
		if err != nil {
			return err
		}
		noteStart(run.Receipt)
		lines := &itemLines{me: me, items: items, ended: map[int]seam.Step{}}
		result, err := a.watchRun(ctx, me, run, lines.add)
		if err != nil {
			return err
		}
		a.noteResult(result)
		return cmp.Or(lines.finish(), exitFor(result))
	})
	return command
}

// resumeMap refuses another provider, whose results would pass for that one's.
func (a *app) resumeMap(ctx context.Context, me *seam.Caller, engine workflow.Engine, run workflow.Run, request seam.Request, job workflow.Job) (workflow.Run, error) {
	earlier, err := me.Get(run.ID)
	if err != nil {
		return run, err
	}
	if !run.Job.IsMap() || earlier.Provider != request.Provider {
		return run, usage("%s (%q on %s) already has this key; use a new one", run.ID, earlier.Label, earlier.Provider)
	}
	warnf("%s already has this key, so it goes on, with the options that it was started with", run.ID)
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
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, usage("line %d of standard input is not UTF-8 text; give one item a line, and convert it, for example with iconv", i+1)
		}
		if strings.TrimSpace(line) != "" {
			items = append(items, line)
		}
	}
	return items, nil
}

// itemLines prints the results of a map, each as soon as those before it are out.
type itemLines struct {
	me      *seam.Caller
	items   []string
	ended   map[int]seam.Step // by their numbers
	printed int
}

// An itemResult is one line of a map.
type itemResult struct {
	Item string `json:"item"`
	seam.Result
}

func (l *itemLines) add(step seam.Step) (err error) {
	if step.State != "queued" && step.State != "running" {
		l.ended[step.Number] = step
	}
	for err == nil && l.ended[l.printed+1].State != "" && l.printed < len(l.items) {
		err = l.printNext()
	}
	return err
}

// finish gives a line to each item that is left, done or not.
func (l *itemLines) finish() (err error) {
	for err == nil && l.printed < len(l.items) {
		err = l.printNext()
	}
	return err
}

func (l *itemLines) printNext() error {
	line, step := itemResult{Item: l.items[l.printed]}, l.ended[l.printed+1]
	line.Denials = []seam.Approval{}
	switch l.printed++; {
	case step.State == "":
		line.Outcome = seam.Outcome{StopReason: seam.Aborted, Diagnostic: "The run ended before this item was done."}
	case step.Child == "":
		line.Provider, line.Outcome = step.Provider, seam.Outcome{StopReason: seam.Errored, Diagnostic: step.Diagnostic}
	default:
		child, err := l.me.Get(step.Child)
		if err != nil {
			return err
		}
		line.Result = *child.Result
	}
	return printJSON(line)
}
