package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// A trustReport says how a checkout's file stands after the command.
type trustReport struct {
	File    string `json:"file"`
	Trusted bool   `json:"trusted"`
	// Settings is what the file says. It is left out after --revoke.
	Settings *config.Shared `json:"settings,omitempty"`
}

func (a *app) trust() *cobra.Command {
	var yes, revoke bool
	command := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Read a checkout's .dsh-gateway.yaml, and put it in force",
		Long: `Show what a checkout's .dsh-gateway.yaml would run or allow, and ask whether to trust it. Until you
do, the file is ignored. DIR is any directory of the checkout, by default the current one. The
trust is for that content in that checkout, and lapses when the file changes.`,
		Example: "  dsh-gateway trust\n  dsh-gateway trust --revoke ~/src/shop",
		Args:    asInUsage,
	}
	command.Flags().BoolVar(&yes, "yes", false, "trust it without being asked")
	command.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if err := policy.MayTrust(enclosingAgent()); err != nil {
			return err
		}
		if yes && revoke {
			return usage("--yes gives trust and --revoke takes it back; choose one")
		}
		home, err := a.homeDir()
		if err != nil {
			return err
		}
		checkout, err := config.Checkout(environ.ExpandTilde(os.Environ(), cmp.Or(strings.Join(args, ""), ".")))
		if err != nil {
			return usage("%v; name a directory of the checkout", err)
		}
		report := trustReport{File: filepath.Join(checkout, config.ProjectFileName), Trusted: !revoke}
		if revoke {
			err = config.Revoke(home, checkout)
		} else {
			report.Settings, err = a.giveTrust(cmd.Context(), home, checkout, yes)
		}
		if err != nil {
			return err
		}
		return a.report(report, func() error {
			a.notef("%s is %s.", display.Name(report.File), map[bool]string{true: "trusted until it changes", false: "not trusted"}[report.Trusted])
			return nil
		})
	}
	return command
}

// giveTrust reads the file once, so what it trusts is what it has shown.
func (a *app) giveTrust(ctx context.Context, home, checkout string, yes bool) (*config.Shared, error) {
	file, err := config.ReadProject(checkout, os.Environ())
	if err != nil {
		return nil, err
	}
	if _, err := file.Load(home, a.profile, os.Environ()); err != nil {
		return nil, err
	}
	asking := !yes && !file.Trusted(home)
	if asking || !a.json {
		// This goes where the question does, and even with -q.
		_, _ = fmt.Fprintf(stderr, "%s says:\n\n%s\n", display.Name(filepath.Join(checkout, config.ProjectFileName)), file.Describe())
	}
	if asking {
		if err := confirmTrust(ctx); err != nil {
			return nil, err
		}
	}
	return &file.Shared, file.Trust(home)
}

func confirmTrust(ctx context.Context) error {
	if !display.IsTerminal(os.Stdin) {
		return usage("there is no terminal to ask at; if you have read the above and trust it, add --yes")
	}
	_, _ = fmt.Fprint(stderr, "Trust it? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	_, _ = fmt.Fprintln(stderr, "It is not trusted.")
	return exitFailed
}
