package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
)

func (a *app) workflow() *cobra.Command {
	command := &cobra.Command{
		Use:   "workflow",
		Short: "Run a script of many children, and resume it without paying twice",
		Long: `A workflow is a script that starts children and combines their answers. The gateway runs those
written for Claude Code or dsh, on any mix of providers, and has a few of its own. A run of a
workflow has an id like a child's, so ls, show, logs, wait and stop take it.`,
		Example: `  dsh-gateway workflow ls
  dsh-gateway workflow run fix -p codex --permission workspace-write --verify "go test ./..." "Fix TestRetry"`,
		Args: noOperands,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.workflowRun(), a.workflowResume(), a.workflowLs(), workflowTypes())
	return command
}

func (a *app) workflowRun() *cobra.Command {
	var flags requestFlags
	var options jobFlags
	command := &cobra.Command{
		Use:   "run FILE|NAME [TEXT]",
		Short: "Run a workflow, and print what it returns",
		Long: `Run the script in FILE, or the one that workflow ls lists as NAME, and print what it returns. The
script gets TEXT as its args. Flags that describe a child are the defaults of every child that it
starts, and the most that one may have. Without -p they run on the product that the script was
written for. Ctrl-C stops the run; if this command ends in any other way, the run goes on.`,
		Example: `  dsh-gateway workflow run fix -p codex --permission workspace-write --verify "go test ./..." "Fix TestRetry"
  dsh-gateway workflow run audit.js -p codex --args '{"dir": "src"}' --route 'review*=claude-code'`,
		Args: asInUsage,
	}
	options.addTo(command)
	flags.addToRun(command)
	flags.addKey()
	command.RunE = a.withEngine(func(ctx context.Context, gateway *bridge.Gateway, engine workflow.Engine, args []string) error {
		request, err := a.runDefaults(gateway, &flags)
		if err != nil {
			return err
		}
		change, err := options.change()
		if err != nil {
			return err
		}
		job, err := jobNamed(ctx, engine, gateway.Person(cmp.Or(request.Workspace, ".")).Workspace(), args[0])
		if err != nil {
			return err
		}
		if change(&job); len(args) > 1 && job.Args != nil {
			return usage("TEXT and --args both give the script's args; leave one out")
		} else if len(args) > 1 {
			job.Args, _ = json.Marshal(args[1]) // A string cannot fail.
		}
		me := gateway.Person(".")
		run, err := engine.Start(ctx, me, request, job)
		if err != nil {
			return err
		}
		noteReuse(me, run.Receipt)
		noteStart(run.Receipt)
		return a.attend(ctx, me, run, options.detach)
	})
	return command
}

func (a *app) workflowResume() *cobra.Command {
	var options jobFlags
	var edited string
	var rerunCut bool
	var limits requestFlags
	command := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run, and reuse the children that have finished",
		Long: `Go on with the run whose id is RUN, after a crash, a failure or an edit of its script. Every
finished child whose request is the same is reused, and those that still work are waited for.
If the run is going well, this only shows its progress.`,
		Example: "  dsh-gateway workflow resume 3f2a\n  dsh-gateway workflow resume 3f2a --script audit.js",
		Args:    asInUsage,
	}
	command.Flags().StringVar(&edited, "script", "", "go on with the script in this `file`, or of this name")
	command.Flags().BoolVar(&rerunCut, "rerun-cut", false, rerunCutHelp)
	options.addTo(command)
	limits.addSomeTo(command, "budget-tokens", "timeout", "approval-timeout", "wait-for-quota", "fallback")
	command.RunE = a.withEngine(func(ctx context.Context, gateway *bridge.Gateway, engine workflow.Engine, args []string) error {
		me := gateway.Person(".")
		change, err := options.change()
		if err != nil {
			return err
		}
		child, err := me.Get(args[0])
		var edit workflow.Job
		if err == nil && command.Flags().Changed("script") {
			edit, err = jobNamed(ctx, engine, child.Workspace, edited)
		}
		for _, provider := range limits.request.Fallback {
			if err == nil {
				_, err = gateway.Describe(ctx, provider)
			}
		}
		if changed := limitsOf(limits.request); err == nil && !reflect.ValueOf(changed).IsZero() {
			err = inner.Of(me).SetLimits(child.ID, changed)
		}
		if err != nil {
			return err
		}
		run, err := engine.Resume(ctx, me, child.ID, func(job *workflow.Job) {
			if change(job); edit.Script.Name != "" {
				job.Script, job.Path = edit.Script, edit.Path
			}
			job.RerunCut = rerunCut
		})
		if err != nil {
			return err
		}
		if now, err := workflow.File(run.Job.Path); err == nil && now.Script != run.Job.Script {
			warnf("%s has changed, and the run goes on with the script as it was; to use the file, add --script %s", run.Job.Path, display.ShellWords(run.Job.Path))
		}
		return a.attend(ctx, me, run, options.detach)
	})
	return command
}

func (a *app) workflowLs() *cobra.Command {
	return &cobra.Command{
		Use:   "ls",
		Short: "List the workflows that can be run by name",
		Long: `List the workflows that can be run by name: the bundled ones, those in .claude/workflows of this
checkout and of your home directory, and those in workflows/ of the gateway's home.
To list runs, use dsh-gateway ls.`,
		Example: "  dsh-gateway workflow ls",
		Args:    noOperands,
		RunE: a.withEngine(func(ctx context.Context, gateway *bridge.Gateway, engine workflow.Engine, _ []string) error {
			scripts, err := engine.List(ctx, gateway.Person(".").Workspace())
			if err != nil {
				return err
			}
			return a.report(scripts, func() error {
				rows := [][]string{{"NAME", "FROM", "DESCRIPTION"}}
				for _, s := range scripts {
					if s.Problem != "" {
						s.Description = "Cannot be run: " + s.Problem
					}
					rows = append(rows, []string{display.Line(s.Name), s.Origin, display.Line(s.Description)})
				}
				return display.Table(stdout, rows)
			})
		}),
	}
}

func workflowTypes() *cobra.Command {
	return &cobra.Command{
		Use:   "types",
		Short: "Print TypeScript declarations for writing a workflow",
		Long: `Print TypeScript declarations of the functions and values that a workflow's script can use.
Save them beside the script, and your editor can complete and check it.`,
		Example: "  dsh-gateway workflow types > workflow.d.ts",
		Args:    noOperands,
		RunE:    func(*cobra.Command, []string) error { return printText(workflow.Declarations) },
	}
}
