package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type reviewFlags struct {
	options               requestFlags
	scope                 review.Scope
	providers, outputs    []string
	child, failOn, format string
	trustChange           bool
}

func (a *app) review() *cobra.Command {
	var f reviewFlags
	command := &cobra.Command{
		Use:   "review [--base REF] [--staged] [--child ID] [FOCUS]",
		Short: "Have children review your uncommitted work, a branch or a child's change",
		Long: `Have read-only children review your uncommitted work, untracked files included, and print their
findings. FOCUS tells them what to look at most. The command fails if a reviewer fails, or if a
part of the change was not reviewed. Findings make it fail only with --fail-on.`,
		Example: `  dsh-gateway review
  dsh-gateway review -p codex -p claude-code "Look hard at the locking"
  dsh-gateway review --child 3f2a
  dsh-gateway review --base origin/main --fail-on high --format github --output sarif=review.sarif`,
		Args: f.check,
		// --format json is --json, for errors too.
		PreRun: func(*cobra.Command, []string) { a.json = a.json || f.format == "json" },
		RunE: a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
			report, err := a.runReview(ctx, gateway, &f, strings.Join(args, ""))
			if err != nil {
				return err
			}
			if a.json {
				f.format = "json"
			}
			return cmp.Or(f.write(report), exitForReview(report, f.failOn))
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&f.providers, "provider", "p", []string{"codex"}, "review with the provider of this `name`; repeat it for several")
	flags.StringVar(&f.scope.Since, "base", "", "also review the commits since HEAD branched from this `ref`")
	flags.BoolVar(&f.scope.Staged, "staged", false, "leave out the work that is not staged")
	flags.StringVar(&f.child, "child", "", "review what the child with this `id` has changed in its worktree")
	flags.StringVar(&f.failOn, "fail-on", "", "exit 1 at a finding of this `severity` or worse: "+strings.Join(review.Severities, ", "))
	flags.StringVar(&f.format, "format", "text", "print the report in this `format`: "+strings.Join(review.Formats, ", "))
	flags.StringArrayVar(&f.outputs, "output", nil, "also write the report to a file in a format, given as `FORMAT=FILE`; may be repeated")
	flags.BoolVar(&f.trustChange, "trust-change", false, "use the instruction and agent files even if the branch or child has edited them")
	// The preset decides the other options of a delegation.
	f.options.addSomeTo(command, "cwd", "agent", "model", "effort", "no-instructions", "fallback", "wait-for-quota", "budget-tokens", "trace", "timeout")
	return command
}

// check refuses an empty value, which in CI is a variable that was not set.
func (f *reviewFlags) check(command *cobra.Command, args []string) error {
	formats := strings.Join(review.Formats, ", ")
	asJSON, _ := command.Flags().GetBool("json") // Every command has it.
	switch given := command.Flags().Changed; {
	case len(args) > 1:
		return errors.New("the focus is one argument, so put it in quotes")
	case len(f.providers) == 0:
		return errors.New("-p is empty; name a provider, as in -p codex")
	case given("base") && f.scope.Since == "":
		return errors.New("--base is empty; name a branch or a commit")
	case given("child") && f.child == "":
		return errors.New("--child is empty; give an id from dsh-gateway ls")
	case given("agent") && f.options.request.Agent == "":
		return errors.New("--agent is empty; name an agent, or leave it out")
	case given("child") && (given("base") || given("cwd") || f.scope.Staged):
		return errors.New("--child reviews all of that child's change, so it takes no --base, --staged or --cwd")
	case given("fail-on") && !slices.Contains(review.Severities, f.failOn):
		return fmt.Errorf("there is no severity %q; use one of %s", f.failOn, strings.Join(review.Severities, ", "))
	case !slices.Contains(review.Formats, f.format):
		return fmt.Errorf("there is no format %q; use one of %s", f.format, formats)
	case asJSON && given("format") && f.format != "json":
		return fmt.Errorf("--json and --format %s cannot both be printed; give one of them as --output FORMAT=FILE", f.format)
	case given("model") && len(f.providers) > 1:
		return errors.New("--model is for one provider; for several, set each one's model in config.yaml")
	}
	for _, output := range f.outputs {
		if format, file, _ := strings.Cut(output, "="); file == "" || !slices.Contains(review.Formats, format) {
			return fmt.Errorf("--output cannot be %q: it takes FORMAT=FILE, where the format is one of %s", output, formats)
		} else if _, err := os.Stat(filepath.Dir(file)); err != nil {
			return fmt.Errorf("--output cannot be written (%w); make its directory first", err)
		}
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
	me := gateway.Person(".")
	change, err := f.change(ctx, me, options)
	// Uncommitted work is the user's own.
	if err == nil && !f.trustChange && f.child+f.scope.Since != "" {
		err = change.Distrust(&options)
	}
	if err != nil {
		return review.Report{}, err
	}
	if len(change.Files)+len(change.Unseen)+len(change.Withheld) == 0 {
		a.notef("%s", f.whyNothing())
	}
	run := func(ctx context.Context, request seam.Request) (seam.Result, error) {
		a.notef("%s: reviewing the change from %.12s", request.Provider, change.Base)
		result, err := me.Run(ctx, review.Suit(ctx, gateway.Service, request))
		if err != nil {
			return result, err
		}
		// The notices say what the reviewer did not get, such as a part of its agent file.
		for event := range me.Events(ctx, result.ID, 0, false) {
			if event.Type == seam.EventNotice {
				a.notef("%s: %s", request.Provider, review.Inert(event.Text))
			}
		}
		a.notef("%s: %s", request.Provider, display.Summary(result))
		return result, nil
	}
	return review.Run(ctx, run, change, f.providers, options), nil
}

func (f *reviewFlags) change(ctx context.Context, me *seam.Caller, options seam.Request) (review.Change, error) {
	if f.child != "" {
		return review.OfChild(ctx, me, f.child, os.Environ())
	}
	if focus := strings.TrimSpace(options.Prompt); isID(me, focus) {
		return review.Change{}, usage("%q looks like an id, but this argument is the focus. To review a child's work, give --child %[1]s; "+
			"for the work since a commit, give --base; if it is the focus, use more words", focus)
	}
	return review.Collect(ctx, cmp.Or(options.Workspace, "."), f.scope, os.Environ())
}

var hexadecimal = regexp.MustCompile(`^[0-9a-f]+$`)

// isID reports whether word starts the id of a child, or is too long to be a word like "ed25519".
func isID(me *seam.Caller, word string) bool {
	if !hexadecimal.MatchString(word) {
		return false
	}
	_, err := me.Get(word)
	return len(word) >= 8 || seam.CodeOf(err) != seam.CodeNotFound
}

func (f *reviewFlags) whyNothing() string {
	switch {
	case f.child != "":
		return "The child has changed nothing."
	case f.scope.Since != "":
		return fmt.Sprintf("There is no work here that %s lacks.", f.scope.Since)
	case f.scope.Staged:
		return "Nothing is staged."
	}
	return "There is no uncommitted work. To review a branch, add --base main."
}

// write tries every destination, as the review has been paid for.
func (f *reviewFlags) write(report review.Report) error {
	text, err := report.Format(f.format)
	failures := []error{err, printText(text)}
	for _, output := range f.outputs {
		format, file, _ := strings.Cut(output, "=")
		text, err := report.Format(format)
		failures = append(failures, err, os.WriteFile(file, []byte(text), 0o666)) // As a shell would, so it can be a pipe.
	}
	return errors.Join(failures...)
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
