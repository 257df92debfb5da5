package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type reviewFlags struct {
	options      requestFlags
	providers    []string
	base, failOn string
}

func (a *app) review() *cobra.Command {
	var f reviewFlags
	command := &cobra.Command{
		Use:   "review [--base REF] [FOCUS]",
		Short: "Have one or more agents review your uncommitted work, or a branch",
		Long: `Have read-only agents review your uncommitted work, untracked files included. With --base they
also review the commits since HEAD branched from REF. If a reviewer fails, so does the command.`,
		Example: `  dsh-gateway review
  dsh-gateway review -p codex -p claude-code "Look hard at the locking"
  dsh-gateway review --base origin/main --fail-on high --json`,
		Args: f.check,
		RunE: a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
			report, err := a.runReview(ctx, gateway, &f, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return cmp.Or(a.report(report, func() error { return printText(report.String()) }), exitForReview(report, f.failOn))
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&f.providers, "provider", "p", []string{"codex"}, "a `provider` to review with; repeat it for several, side by side")
	flags.StringVar(&f.base, "base", "", "also review the commits since HEAD branched from this `ref`")
	flags.StringVar(&f.failOn, "fail-on", "", "exit 1 at a finding of this `severity` or worse: "+strings.Join(review.Severities, ", "))
	// The preset decides the other options of a delegation.
	var delegation cobra.Command
	f.options.addTo(&delegation)
	for _, name := range []string{"cwd", "model", "effort", "no-instructions", "fallback", "budget-tokens", "trace", "timeout"} {
		flags.AddFlag(delegation.Flag(name))
	}
	return command
}

// check refuses an empty value, which in CI is a variable that was not set.
func (f *reviewFlags) check(command *cobra.Command, args []string) error {
	switch given := command.Flags().Changed; {
	case len(args) > 1:
		return errors.New("the focus is one argument, so put it in quotes")
	case len(f.providers) == 0:
		return errors.New("-p is empty; name a provider, as in -p codex")
	case given("base") && f.base == "":
		return errors.New("--base is empty; name a branch or a commit")
	case given("fail-on") && !slices.Contains(review.Severities, f.failOn):
		return fmt.Errorf("there is no severity %q; use one of %s", f.failOn, strings.Join(review.Severities, ", "))
	case given("model") && len(f.providers) > 1:
		return errors.New("--model is for one provider; for several, set each one's model in config.yaml")
	}
	return nil
}

func (a *app) runReview(ctx context.Context, gateway *bridge.Gateway, f *reviewFlags, focus string) (review.Report, error) {
	options, err := f.options.defaults()
	if err != nil {
		return review.Report{}, err
	}
	options.Prompt = focus
	// A misspelt name should not wait for the other reviewers, or for a change.
	for _, provider := range f.providers {
		if _, err := gateway.Describe(ctx, provider); err != nil {
			return review.Report{}, err
		}
	}
	change, err := review.Collect(ctx, cmp.Or(options.Workspace, "."), f.base, os.Environ())
	if err != nil {
		return review.Report{}, err
	}
	if len(change.Files) == 0 && f.base == "" {
		a.notef("There is no uncommitted work. To review a branch, add --base main. To review a submodule, run this inside it.")
	}
	run := func(ctx context.Context, request seam.Request) (seam.Result, error) {
		a.notef("%s: reviewing the change from %.12s", request.Provider, change.Base)
		result, err := gateway.Person(".").Run(ctx, request)
		if err == nil {
			a.notef("%s: %s", request.Provider, display.Summary(result))
		}
		return result, err
	}
	return review.Run(ctx, run, change, f.providers, options), nil
}

// exitForReview exits as the first reviewer that failed, whatever failOn is.
func exitForReview(report review.Report, failOn string) error {
	for _, reviewer := range report.Reviewers {
		if reviewer.Err != nil {
			_, status := classify(reviewer.Err)
			return status
		}
		if status := exitFor(*reviewer.Result); status != nil {
			return status
		}
	}
	if report.Status == review.Incomplete || report.Reaches(failOn) {
		return exitFailed
	}
	return nil
}
