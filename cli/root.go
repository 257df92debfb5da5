package cli

import (
	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
)

// An app holds the flags that every command has.
type app struct {
	home, profile string
	json, quiet   bool
	// parsed is set once the command line is known to be well-formed.
	parsed bool
}

// guesses are what other programs call these commands, and are answered with a suggestion.
var guesses = map[string][]string{
	"run":    {"ask", "codex", "claude", "claude-code"},
	"stop":   {"cancel", "kill"},
	"ls":     {"list", "ps", "status"},
	"rm":     {"delete", "remove"},
	"setup":  {"init"},
	"doctor": {"auth", "login"},
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   version.Name,
		Short: "Hand work to Codex, Claude Code and other agents, and let them hand work to each other",
		Long: `Hand work to Codex, Claude Code and other agents, and let them hand work to each other.

A provider is a kind of agent, such as codex or claude-code, and a child is one agent that the
gateway has started. A child works in turns, one for each message, and has settled when it has
nothing left to do. Commands name a child by its id, or by the first few characters of that.`,
		Example: `  dsh-gateway demo    # see it work, with no account
  dsh-gateway setup   # let Claude Code and Codex call each other
  dsh-gateway run -p codex "Explain this repository"`,
		Version: version.String(),

		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(explainFlag)
	flags := root.PersistentFlags()
	flags.StringVar(&a.home, "home", "", "keep config.yaml and all state in this `directory` (default $DSH_GATEWAY_HOME, else ~/.dsh-gateway)")
	flags.StringVar(&a.profile, "profile", "", "use the profile of this `name` from config.yaml")
	flags.BoolVar(&a.json, "json", false, "print results and errors as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress")

	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Hand over a task:", []*cobra.Command{a.run(), a.review(), a.compare()}},
		{"Check a child's change, and bring it in:", []*cobra.Command{a.diff(), a.exec(), a.apply()}},
		{"Work with a child in the background:", []*cobra.Command{a.start(), a.send(), a.wait(), a.interrupt(), a.stop(), a.resume()}},
		{"Run many children:", []*cobra.Command{a.workflow(), a.mapItems()}},
		{"Answer a child's requests:", []*cobra.Command{a.approvals(), a.approve(), a.deny()}},
		{"See what children have done:", []*cobra.Command{a.ui(), a.ls(), a.show(), a.logs(), a.usage(), a.share()}},
		{"Clean up:", []*cobra.Command{a.rm(), a.prune()}},
		{"Set up:", []*cobra.Command{a.demo(), a.setup(), a.doctor(), a.providers(), a.install(), a.config(), a.trust(), a.conform()}},
		{"Serve other programs, which start these themselves:", []*cobra.Command{a.mcp(), a.acp(), a.sdk(), a.serve()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID, command.SuggestFor = group.title, guesses[command.Name()]
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.own())
	a.addCompletion(root)
	return root
}
