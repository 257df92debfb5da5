package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// addCompletion gives the tree its help and completion commands, and teaches the
// shell each flag's values. Completing starts no runtime, and a fault only means
// that nothing is offered.
func (a *app) addCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "dsh-gateway help run",
		"completion":            "source <(dsh-gateway completion bash)",
		"completion bash":       "source <(dsh-gateway completion bash)",
		"completion zsh":        "source <(dsh-gateway completion zsh)",
		"completion fish":       "dsh-gateway completion fish | source",
		"completion powershell": "dsh-gateway completion powershell | Out-String | Invoke-Expression",
	} {
		command, _, _ := root.Find(strings.Fields(path)) // They were added just now.
		command.Example = "  " + example
	}
	// Left alone, these two answer a mistyped name with help and success.
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		command, rest, err := root.Find(topic)
		if err == nil && command.HasSubCommands() {
			return noOperands(command, rest)
		}
		return err
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(*cobra.Command, []string) error { return usage("name a shell: bash, zsh, fish or powershell") }
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)

	values := a.flagValues()
	walk(root, func(command *cobra.Command) {
		for flag, complete := range values {
			// It fails if the command has no such flag, or a completion of its own.
			_ = command.RegisterFlagCompletionFunc(flag, complete)
		}
		if operands := strings.Fields(command.Use)[1:]; slices.Contains(operands, "ID") || slices.Contains(operands, "ID...") {
			command.ValidArgsFunction = a.completeOperands(slices.Contains(operands, "ID..."))
		} else if slices.Contains(operands, "[PROVIDER...]") {
			command.ValidArgsFunction = values["provider"]
		}
	})
}

func walk(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, sub := range command.Commands() {
		walk(sub, visit)
	}
}

// flagValues goes by name, as a flag means the same on every command.
func (a *app) flagValues() map[string]cobra.CompletionFunc {
	files := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	directories := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	providers := a.configured(func(c *config.Config) []string { return slices.Sorted(maps.Keys(c.Providers)) })
	groups := oneOf(seam.GroupShell, seam.GroupRead, seam.GroupEdit, seam.GroupWeb)
	ids := func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeOperands(false)(cmd, nil, typed)
	}
	return map[string]cobra.CompletionFunc{
		"provider":   providers,
		"fallback":   providers,
		"tool":       a.configured(func(c *config.Config) []string { return slices.Sorted(maps.Keys(c.Tools)) }),
		"profile":    a.configured(func(c *config.Config) []string { return slices.Sorted(maps.Keys(c.Profiles)) }),
		"permission": oneOf(seam.ReadOnly, seam.WorkspaceWrite, seam.FullAccess),
		"approvals":  oneOf(seam.AskPerson, seam.DenyAll),
		"effort":     oneOf("low", "medium", "high"),
		"allow-tool": groups,
		"deny-tool":  groups,
		"fail-on":    oneOf(review.Severities...),
		"format":     oneOf(review.Formats...),
		"compat":     oneOf("codex"),
		"fork":       ids,
		"child":      ids,
		"schema":     files, "image": files, "trace": files,
		"home": directories, "cwd": directories,
	}
}

func oneOf[T ~string](choices ...T) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
		// Some flags take a list.
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, choice := range choices {
			if whole := earlier + string(choice); strings.HasPrefix(whole, typed) {
				offered = append(offered, whole)
			}
		}
		return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (a *app) configured(names func(*config.Config) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var choices []string
		if c, _, err := a.loadConfig(); err == nil {
			if local, _, err := c.In("."); err == nil {
				c = local
			}
			choices = names(c)
		}
		return oneOf(choices...)(cmd, args, typed)
	}
}

// completeOperands offers ids, the newest first: those that ls would list, and
// once a part is typed, those of any directory.
func (a *app) completeOperands(several bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
		scope := seam.ScopeAll
		if typed == "" {
			scope = seam.ScopeBelow
		}
		if len(args) == 0 || several {
			_ = a.withGateway(owned, func(_ context.Context, gateway *bridge.Gateway, _ []string) error {
				children, err := gateway.Person(".").List(scope)
				for _, child := range slices.Backward(children) {
					if strings.HasPrefix(child.ID, typed) && !slices.Contains(args, child.ID) {
						offered = append(offered, cobra.CompletionWithDesc(child.ID, display.Line(child.Provider+", "+string(child.State)+": "+child.Label)))
					}
				}
				return err
			})(cmd, args)
		}
		return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}
