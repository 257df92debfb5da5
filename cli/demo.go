package cli

import (
	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/demo"
)

func (a *app) demo() *cobra.Command {
	var ui, noOpen bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch Claude Code and Codex hand work to each other, with no account",
		Long: `Watch the real Claude Code and Codex hand work to each other through the gateway, in the foreground,
in the background and in a workflow. The model is a script, so no account is needed and nothing is
spent. Your own settings and logins are not touched. The first run downloads both from npm, which
takes about 750 MB of disk.`,
		Example: "  dsh-gateway demo\n  dsh-gateway demo --ui",
		Args:    noOperands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if noOpen && !ui {
				return usage("--no-open is for the page; add --ui")
			}
			root, err := a.runtimesDir()
			if err != nil {
				return err
			}
			if !ui {
				return demo.Run(cmd.Context(), root, stdout)
			}
			tidy := func() {}
			defer func() { tidy() }()
			return demo.Show(cmd.Context(), root, stdout, func(link string) {
				if !noOpen {
					tidy = a.openBrowser(cmd.Context(), link)
				}
			})
		},
	}
	command.Flags().BoolVar(&ui, "ui", false, "show the demo's children in a browser, until Ctrl-C")
	command.Flags().BoolVar(&noOpen, "no-open", false, "with --ui, only print the link")
	return command
}
