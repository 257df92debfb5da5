package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
)

func (a *app) install() *cobra.Command {
	var names []string
	for _, runtime := range runtimes.All {
		names = append(names, runtime.Name)
	}
	type installed struct {
		Name    string `json:"name"`
		Version string `json:"version"`
		Path    string `json:"path"`
	}
	return &cobra.Command{
		Use:   "install NAME...",
		Short: "Install the tested version of Codex, Claude Code or dsh",
		Long: "Install the tested version of each NAME (" + strings.Join(names, ", ") + `) from npm, for the gateway's
own use. It goes into $DSH_GATEWAY_RUNTIMES, or else runtimes/ in the gateway's home. The first
child that needs one installs it too, so this only saves that wait.`,
		Example:   "  dsh-gateway install codex claude-code",
		ValidArgs: names,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || slices.ContainsFunc(args, func(arg string) bool { return !slices.Contains(names, arg) }) {
				return fmt.Errorf("name one or more of: %s", strings.Join(names, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := a.runtimesDir()
			if err != nil {
				return err
			}
			var done []installed
			var rows [][]string
			for _, name := range args {
				runtime := runtimes.All[slices.Index(names, name)]
				if runtime.Name == runtimes.Dsh.Name {
					// Even an installed dsh is of no use with an old Node.js.
					if _, err := runtime.Node(cmd.Context(), os.Environ()); err != nil {
						return err
					}
				}
				if err := runtime.Install(cmd.Context(), root, os.Environ(), a.progress()); err != nil {
					return err
				}
				done = append(done, installed{name, runtime.Version, runtime.Dir(root)})
				rows = append(rows, []string{name, runtime.Version, display.Safe(runtime.Dir(root))})
			}
			return a.report(done, func() error { return display.Table(stdout, rows) })
		},
	}
}

func (a *app) runtimesDir() (string, error) {
	home, err := a.homeDir()
	return runtimes.Root(os.Environ(), home), err
}
