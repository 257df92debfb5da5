package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/demo"
)

func (a *app) demo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch Claude Code and Codex delegate to each other, with no account",
		Long: `Install the real Claude Code and Codex, and have each delegate to the other through the
gateway. The model is a script, so no account is needed and nothing is spent. Your own
settings and logins are not touched.`,
		Example: "  dsh-gateway demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := a.runtimesDir()
			if err != nil {
				return err
			}
			return demo.Run(cmd.Context(), root, os.Stdout)
		},
	}
}
