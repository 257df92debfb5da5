package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/report"
)

type conformFlags struct {
	provider            string
	acp, sdk, all, live bool
	run                 string
	otherModel          string
	shellTool           string
	junit, markdown     string
	failFast            bool
	knownFile           string
	// known is what knownFile lists.
	known []string
}

func (a *app) conform() *cobra.Command {
	var f conformFlags
	command := &cobra.Command{
		Use:   "conform (-p PROVIDER | --all | --acp -- COMMAND... | --sdk -- COMMAND...)",
		Short: "Check what a backend really does",
		Long: `Run a backend against a scripted model, in a throwaway home and workspace, and check what
reaches the model and what happens to files and processes. No account is needed.
The report ends with what to build next.

The backend must take its model's address from OPENAI_BASE_URL, ANTHROPIC_BASE_URL,
DEEPSEEK_BASE_URL or GOOGLE_GEMINI_BASE_URL, or from {{MODEL_URL}} in its command or env.`,
		Example: "  dsh-gateway conform -p codex\n  dsh-gateway conform --acp --run '^cancel' -- ./my-agent --stdio",
		Args:    func(_ *cobra.Command, args []string) error { return f.check(args) },
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runConform(cmd.Context(), f, args) },
	}
	flags := command.Flags()
	flags.VarP((*oneProvider)(&f.provider), "provider", "p", "check the configured provider of this `name`")
	flags.BoolVar(&f.all, "all", false, "check every provider that is ready")
	flags.BoolVar(&f.acp, "acp", false, "check the ACP agent that COMMAND starts")
	flags.BoolVar(&f.sdk, "sdk", false, "check the dsh SDK server that COMMAND starts")
	flags.BoolVar(&f.live, "live", false, "use the backend's own model and login, which spends tokens")
	flags.StringVar(&f.run, "run", "", "run only the checks whose names match this regular `expression`")
	flags.BoolVar(&f.failFast, "fail-fast", false, "stop at the first failure")
	flags.StringVar(&f.knownFile, "known-failures", "", "expect the checks that this `file` names to fail, and fail if one no longer does")
	flags.StringVar(&f.otherModel, "other-model", "", "a `model` that the backend can be asked for, other than its default")
	flags.StringVar(&f.shellTool, "shell-tool", "", "`name` of the backend's tool that runs commands, if it is not found")
	flags.StringVar(&f.junit, "junit", "", "also write JUnit XML to this `file`")
	flags.StringVar(&f.markdown, "markdown", "", "also write Markdown to this `file`")
	return command
}

func (f conformFlags) check(args []string) error {
	chosen := slices.DeleteFunc([]bool{f.provider != "", f.all, f.acp, f.sdk}, func(given bool) bool { return !given })
	switch {
	case len(chosen) != 1:
		return errors.New("give one of -p, --all, --acp and --sdk")
	case (f.acp || f.sdk) && len(args) == 0:
		return errors.New("give the command that starts the backend, after --")
	case !f.acp && !f.sdk && len(args) > 0:
		return errors.New("a command goes only with --acp or --sdk")
	case f.all && f.knownFile != "":
		return errors.New("known failures are those of one backend; choose it with -p in place of --all")
	}
	return nil
}

func (a *app) runConform(ctx context.Context, f conformFlags, args []string) error {
	surviveBrokenPipes() // Or a pager that quits would leave the scratch directories behind.
	pattern, err := regexp.Compile(f.run)
	if err != nil {
		return usage("--run: %v", err)
	}
	if f.junit != "" && filepath.Clean(f.junit) == filepath.Clean(f.markdown) {
		return usage("--junit and --markdown name the same file; give each its own")
	}
	if f.knownFile != "" {
		if f.known, err = conformance.ReadKnownFailures(f.knownFile); err != nil {
			return usage("%v", err)
		}
		if sameFile(f.knownFile, f.junit) || sameFile(f.knownFile, f.markdown) {
			return usage("a report would overwrite the known failures in %s; give it a file of its own", f.knownFile)
		}
	}
	// A bad path is better known before the checks than after, and an earlier
	// report must not outlast a run that ends early.
	for _, path := range []string{f.junit, f.markdown} {
		if path == "" {
			continue
		}
		if err := os.WriteFile(path, nil, 0o666); err != nil {
			return usage("cannot write %s: %v", path, err)
		}
	}
	subjects, err := a.subjects(f, args)
	if err != nil {
		return err
	}
	if f.live {
		_, _ = fmt.Fprintln(stderr, "The live checks use the backend's own model and login, and spend tokens.")
	}
	var reports []*report.Report
	for _, s := range subjects {
		r, err := a.examine(ctx, f, s, pattern)
		if err != nil {
			return err
		}
		reports = append(reports, r)
		if err := f.writeFiles(reports); err != nil {
			return err
		}
		if f.failFast && r.Failed() {
			break
		}
	}
	if slices.ContainsFunc(reports, (*report.Report).Failed) {
		return exitFailed
	}
	return nil
}

func sameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// examine runs the checks on one backend, and prints its report.
func (a *app) examine(ctx context.Context, f conformFlags, s subject, pattern *regexp.Regexp) (*report.Report, error) {
	if err := s.install(ctx, a.progress()); err != nil {
		return nil, err
	}
	r := &report.Report{Provider: s.Name, Live: f.live, Command: func(pattern string) []string { return a.rerun(f, s, pattern) }}
	var out io.Writer = stdout
	if a.json {
		out = a.progress()
	}
	a.notef("Checking %s", display.Line(s.Name))
	table := report.NewTable(r, out, a.progress())
	err := conformance.TestBackend(ctx, s.Backend, conformance.Options{
		Runtimes: s.runtimes, OtherModel: f.otherModel, ShellTool: s.shellTool, Live: f.live, Run: pattern, Report: table.Add,
		FailFast: f.failFast, KnownFailures: f.known,
	})
	table.Close()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(r.Checks) == 0:
		return nil, usage("--run: %v; docs/reference/conformance.md lists the checks, and those named live-* need --live", err)
	case a.json:
		return r, printJSON(r)
	}
	return r, nil
}

// rerun returns the command line that runs some of the checks on s again.
func (a *app) rerun(f conformFlags, s subject, pattern string) []string {
	words := []string{os.Args[0], "conform"}
	for _, flag := range [][]string{
		{"--home", a.home}, {"--profile", a.profile}, {"--other-model", f.otherModel}, {"--shell-tool", f.shellTool},
		{"--known-failures", f.knownFile}, {"--run", pattern},
	} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	if f.live {
		words = append(words, "--live")
	}
	return append(words, s.selector...)
}

func (f conformFlags) writeFiles(reports []*report.Report) error {
	write := func(path string, content []byte) error {
		if path == "" {
			return nil
		}
		return os.WriteFile(path, content, 0o666)
	}
	return errors.Join(write(f.junit, report.JUnit(reports)), write(f.markdown, report.Markdown(reports)))
}
