// Package cli is the dsh-gateway command. A program that calls [Main] is the whole command,
// with its own kinds of provider at every door.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/hosts"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/suspend"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Kind makes the provider of a row in the configuration, from that row's options. It is called
// whenever the configuration is read, so it should start nothing. To refuse an option, have the
// provider give the reason as [driver.Description.Unready].
type Kind func(options map[string]string) driver.Provider

// Main runs the command that the process's arguments name, and exits. Each of the kinds is also
// a provider of the same name, with no options. Main panics if a name is taken or not fit for a row.
//
// The gateway starts this program again to hold the children that outlive a command, so
// call Main at once, and always with the same kinds.
func Main(kinds map[string]Kind) {
	for name, kind := range kinds {
		config.AddKind(name, kind)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends this process at once; the keepers then clean up.
	context.AfterFunc(ctx, stop)
	stdout, stderr = newOutlet(ctx, os.Stdout), newOutlet(ctx, os.Stderr) //nolint:forbidigo // These are what the others use.
	suspend.Handle()
	if path, longer := hosts.Path(os.Environ()); longer {
		_ = os.Setenv("PATH", path) // It fails only for a NUL, which no variable holds.
	}
	if dir, err := os.Getwd(); err == nil && os.Getenv("PWD") == "" {
		_ = os.Setenv("PWD", dir) // A host may not pass it on, and it says where the project is.
	}
	a := &app{}
	os.Exit(a.exitCode(a.root().ExecuteContextC(ctx)))
}

// surviveBrokenPipes makes a write to a closed standard output an error, where
// it would otherwise end the process.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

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

// A tenure says how a command holds the agents that it starts.
type tenure int

const (
	owned    tenure = iota // its children stop when it ends
	detached               // its children go on
)

// withGateway makes a command's action out of a function that uses the gateway.
func (a *app) withGateway(children tenure, action func(context.Context, *bridge.Gateway, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		home, err := a.homeDir()
		if err != nil {
			return err
		}
		options := bridge.Options{Home: home, Profile: a.profile, Progress: a.progress()}
		if children == detached {
			options.Detach = func() (io.ReadWriteCloser, error) {
				return proc.Detach([]string{"own", "--home", home, "--profile", a.profile}, os.Environ())
			}
		}
		gateway, err := bridge.Open(options)
		if err != nil {
			return err
		}
		// What a command did is on disk before it returns.
		defer func() { _ = gateway.Close() }()
		return action(cmd.Context(), gateway, args)
	}
}

// asPerson is withGateway for a command that acts for the person who typed it.
func (a *app) asPerson(children tenure, action func(context.Context, *seam.Caller, []string) error) func(*cobra.Command, []string) error {
	return a.withGateway(children, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		return action(ctx, gateway.Person("."), args)
	})
}

func (a *app) homeDir() (string, error) {
	home, err := proc.Home(a.home, nil)
	if err != nil {
		return "", usage("%v", err)
	}
	return home, nil
}
