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

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:     version.Name,
		Short:   "Delegate work to Codex and Claude Code, and let them delegate to each other",
		Example: "  dsh-gateway demo\n  dsh-gateway run -p codex \"Explain this repository\"",
		Version: version.String(),

		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(explainFlag)
	flags := root.PersistentFlags()
	flags.StringVar(&a.home, "home", "", "`directory` of config.yaml and all state (default $DSH_GATEWAY_HOME, else ~/.dsh-gateway)")
	flags.StringVar(&a.profile, "profile", "", "lay the bundles of this `profile` over config.yaml")
	flags.BoolVar(&a.json, "json", false, "report as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress")

	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Delegate:", []*cobra.Command{a.run(), a.start(), a.send(), a.wait(), a.interrupt(), a.stop(), a.resume()}},
		{"Run many agents:", []*cobra.Command{a.workflow(), a.mapItems()}},
		{"Approve:", []*cobra.Command{a.approvals(), a.approve(), a.deny()}},
		{"Work on code:", []*cobra.Command{a.review(), a.compare(), a.diff(), a.exec(), a.apply()}},
		{"Inspect:", []*cobra.Command{a.ls(), a.show(), a.logs(), a.share(), a.usage(), a.rm(), a.prune()}},
		{"Serve:", []*cobra.Command{a.ui(), a.mcp(), a.acp(), a.sdk(), a.serve()}},
		{"Set up:", []*cobra.Command{a.demo(), a.setup(), a.trust(), a.doctor(), a.providers(), a.conform(), a.install(), a.config()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.own())
	a.addCompletion(root)
	return root
}
