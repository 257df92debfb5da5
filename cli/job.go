package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// withEngine is withGateway for a command that starts or resumes runs, which outlive it.
func (a *app) withEngine(action func(context.Context, *bridge.Gateway, workflow.Engine, []string) error) func(*cobra.Command, []string) error {
	return a.withGateway(detached, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		home, err := a.homeDir()
		if err != nil {
			return err
		}
		return action(ctx, gateway, workflow.Engine{Service: gateway.Service, Env: os.Environ(), Home: home}, args)
	})
}

// jobFlags are the options of a run that a resume can change.
type jobFlags struct {
	command     *cobra.Command
	args        string
	concurrency int
	routes      []string
	detach      bool
}

func (f *jobFlags) addTo(command *cobra.Command) {
	f.command = command
	flags := command.Flags()
	flags.StringVar(&f.args, "args", "", "give the script this `JSON` as its args, or with @FILE that file's")
	flags.IntVar(&f.concurrency, "concurrency", 0, concurrencyHelp)
	flags.StringArrayVar(&f.routes, "route", nil, "with `PATTERN=PROVIDER`, use that provider where a child's label or phase matches; may be repeated")
	flags.BoolVar(&f.detach, "detach", false, "print the run's id, and leave it running")
}

const (
	concurrencyHelp = "run at most `N` children at once (default one for each GiB of memory, up to four a core and 16)"
	rerunCutHelp    = "also run again the children that were cut short while they could write to your files"
)

// change returns what puts the given options into a job.
func (f *jobFlags) change() (func(*workflow.Job), error) {
	var routes []workflow.Route
	for _, text := range f.routes {
		route, err := workflow.ParseRoute(text)
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	args := json.RawMessage(f.args)
	if path, isFile := strings.CutPrefix(f.args, "@"); isFile {
		var err error
		if args, err = textfile.ReadFile(environ.ExpandTilde(os.Environ(), path), maxInput); err != nil {
			return nil, usage("--args: %v", err)
		}
	}
	return func(job *workflow.Job) {
		if f.command.Flags().Changed("args") {
			job.Args = args
		}
		if routes != nil {
			job.Routes = routes
		}
		job.Concurrency = cmp.Or(f.concurrency, job.Concurrency)
	}, nil
}

// addToRun is addTo for a command that starts a run, which refuses a fork.
func (f *requestFlags) addToRun(command *cobra.Command) {
	f.addTo(command)
	_ = command.Flags().MarkHidden("fork") // The flag is there.
}

func limitsOf(r seam.Request) inner.Limits {
	return inner.Limits{BudgetTokens: r.BudgetTokens, Timeout: r.Timeout, ApprovalTimeout: r.ApprovalTimeout, WaitForQuota: r.WaitForQuota, Fallback: r.Fallback}
}

// runDefaults returns the options of a run's agents.
func (a *app) runDefaults(gateway *bridge.Gateway, f *requestFlags) (seam.Request, error) {
	request, err := f.withRow(gateway)
	if err != nil {
		return request, err
	}
	return request, cmp.Or(a.checkSwitchedOff(gateway, f, request), f.checkKey())
}

// jobNamed takes what has a slash for a file, and what has an extension if there is such a file.
func jobNamed(ctx context.Context, engine workflow.Engine, dir, name string) (workflow.Job, error) {
	_, missing := os.Stat(name)
	if strings.Contains(name, "/") || filepath.Ext(name) != "" && missing == nil {
		return workflow.File(environ.ExpandTilde(os.Environ(), name))
	}
	return engine.Named(ctx, dir, strings.TrimSuffix(name, ".js"))
}
