package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/backends"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/app/hosts"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type setupFlags struct{ dryRun, remove, force bool }

func (a *app) setup() *cobra.Command {
	var flags setupFlags
	var names []string
	for _, host := range hosts.All {
		names = append(names, host.Name)
	}
	command := &cobra.Command{
		Use:   "setup [HOST...]",
		Short: "Register the gateway in Claude Code, Codex or Zed",
		Long: `Register the gateway in each HOST, so that the host can hand work to other agents. The hosts are
` + strings.Join(names, ", ") + `; with none named, it takes each that it finds. This installs what the
host will call, lets it use the gateway's tools without asking, and checks the result. Your other
settings and comments stay as they are, and it is safe to run again.`,
		Example:   "  dsh-gateway setup\n  dsh-gateway setup codex --dry-run\n  dsh-gateway setup --remove",
		ValidArgs: names,
		Args: func(_ *cobra.Command, args []string) error {
			if i := slices.IndexFunc(args, func(arg string) bool { return !slices.Contains(names, arg) }); i >= 0 {
				return fmt.Errorf("there is no host %q; the hosts are: %s", args[i], strings.Join(names, ", "))
			}
			return nil
		},
		RunE: a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
			chosen := slices.DeleteFunc(slices.Clone(hosts.All), func(host hosts.Host) bool {
				return !slices.Contains(args, host.Name) && (len(args) > 0 || !flags.remove && !host.Found(os.Environ()))
			})
			if len(chosen) == 0 {
				return usage("no host was found; install one, or name it: %s", strings.Join(names, ", "))
			}
			return a.setUp(ctx, gateway, chosen, flags)
		}),
	}
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show the changes, and make none")
	command.Flags().BoolVar(&flags.remove, "remove", false, "take the gateway out of the host's settings")
	command.Flags().BoolVar(&flags.force, "force", false, "also replace or remove an entry of the same name that setup did not write")
	return command
}

// A setupReport holds checks only after a setup that was carried out.
type setupReport struct {
	DryRun  bool           `json:"dryRun"`
	Changes []hosts.Change `json:"changes"`
	health
}

func (a *app) setUp(ctx context.Context, gateway *bridge.Gateway, chosen []hosts.Host, flags setupFlags) error {
	d, err := a.newDoctor(gateway)
	if err != nil && !flags.remove { // A broken config.yaml must not keep the gateway in a host.
		return err
	}
	setup, err := a.newSetup(d)
	if err != nil {
		return err
	}
	if setup.Remove, setup.Force = flags.remove, flags.force; !flags.remove {
		if setup.Program, err = hosts.Program(setup.Env, setup.Program); err != nil {
			return usage("%v", err)
		}
	}
	// A fault in any file comes before the first change.
	report := setupReport{DryRun: flags.dryRun, health: health{Providers: []doctor.Report{}, Hosts: []doctor.Report{}}}
	if report.Changes, err = forHosts(chosen, setup.Plan); err != nil {
		return err
	}
	if !flags.dryRun {
		if report.Changes, err = forHosts(chosen, func(host hosts.Host) ([]hosts.Change, error) { return setup.Apply(ctx, host) }); err != nil {
			a.notef("%s", report.describeChanges())
			return err
		}
	}
	if !flags.dryRun && !flags.remove {
		if report.health, err = a.finishSetup(ctx, d, setup, chosen); err != nil {
			return err
		}
	}
	err = a.report(report, func() error { return cmp.Or(printText(report.describeChanges()), report.print()) })
	if err = cmp.Or(err, report.status()); err == nil && !flags.dryRun && !flags.remove {
		for _, host := range chosen {
			a.notef("%s", host.Next)
		}
	}
	return err
}

func forHosts(chosen []hosts.Host, change func(hosts.Host) ([]hosts.Change, error)) ([]hosts.Change, error) {
	all := []hosts.Change{}
	for _, host := range chosen {
		changes, err := change(host)
		if all = append(all, changes...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func (a *app) newSetup(d doctor.Doctor) (setup hosts.Setup, err error) {
	setup = hosts.Setup{Env: os.Environ(), Profile: a.profile, NoWake: !d.Wake}
	for _, name := range slices.Sorted(maps.Keys(d.Rows)) { // In order, so that an entry stays the same.
		row := d.Rows[name]
		description := backends.New(name, row, backends.Place{Runtimes: d.Runtimes}).Provider.Describe(d.Env)
		setup.Providers = append(setup.Providers, name)
		setup.Programs = append(setup.Programs, slices.Concat(row.Command, []string{row.Preset})[0])
		if description.Unready == nil || !description.Unprobed { // An agent that is not installed needs no login.
			setup.Logins = slices.Concat(setup.Logins, description.Credentials, row.PassEnv)
		}
	}
	for _, tool := range d.Tools {
		setup.Logins = append(setup.Logins, tool.PassEnv...)
	}
	if setup.Home, err = a.homeDir(); err == nil {
		setup.Program, err = os.Executable()
	}
	return setup, err
}

// finishSetup installs the runtimes that the hosts will call, and checks both.
func (a *app) finishSetup(ctx context.Context, d doctor.Doctor, setup hosts.Setup, chosen []hosts.Host) (found health, err error) {
	var needed []string
	for _, host := range chosen {
		needed = append(needed, host.Providers...)
	}
	slices.Sort(needed)
	needed = slices.DeleteFunc(slices.Compact(needed), func(name string) bool { return !slices.Contains(setup.Providers, name) })
	for _, name := range needed {
		provider := backends.New(name, d.Rows[name], backends.Place{Runtimes: d.Runtimes}).Provider
		if installer, ok := provider.(seam.Installer); ok && provider.Describe(d.Env).Unready != nil {
			if err := installer.Install(ctx, d.Env, a.progress()); err != nil {
				_, _ = fmt.Fprintln(stderr, display.Safe(err.Error())) // The check fails too, and the others go on.
			}
		}
	}
	if found.Providers = []doctor.Report{}; len(needed) > 0 {
		if found.Providers, err = d.Examine(ctx, needed...); err != nil {
			return found, err
		}
	}
	for _, host := range chosen {
		found.Hosts = append(found.Hosts, setup.Check(ctx, host, found.Providers))
	}
	return found, nil
}

func (r setupReport) describeChanges() string {
	var text strings.Builder
	for _, c := range r.Changes {
		verb := map[hosts.Action]string{hosts.Add: "added", hosts.Update: "updated", hosts.Remove: "removed", hosts.Keep: "kept"}[c.Action]
		switch {
		case c.Action == hosts.Keep && c.Value == nil && c.Note == "":
			verb = "found no"
		case r.DryRun:
			verb = "would " + string(c.Action)
		}
		fmt.Fprintf(&text, "%s: %s %s in %s\n", c.Host, verb, c.Setting, c.File)
		if c.Note != "" {
			fmt.Fprintf(&text, "  %s\n", c.Note)
		}
		if value, err := json.Marshal(c.Value); err == nil && r.DryRun && c.Value != nil && c.Action != hosts.Keep {
			fmt.Fprintf(&text, "  %s\n", value)
		}
	}
	return text.String()
}
