package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A request cannot tell --worktree=false from no --worktree, so a row fills in
// both. This file makes an option that was given its zero value win, or refuses it.

// unclearable says why an option cannot take away what a row has set.
var unclearable = map[string]string{
	"provider":   "name a provider, or leave it out to use the row's",
	"permission": "name a level, or leave it out to use the row's",
	"deny-tool":  "denied tools add up, so it cannot bring back those that the row denies; leave it out, or use another row",
}

func isZero(flag *pflag.Flag) bool { return flag.Value.String() == flag.DefValue }

// gaveZero reports whether the command line gave this option its zero value.
func (f *requestFlags) gaveZero(name string) bool {
	flag := f.command.Flags().Lookup(name)
	return flag != nil && flag.Changed && isZero(flag)
}

// restoreZeros takes back what a row put in place of such options, and names them.
func (f *requestFlags) restoreZeros(request *seam.Request) (restored []string, err error) {
	// A second set of the flags, bound to the request, knows each option's field.
	var bound requestFlags
	bound.addTo(new(cobra.Command))
	bound.request = *request
	bound.command.Flags().VisitAll(func(flag *pflag.Flag) {
		switch reason := unclearable[flag.Name]; {
		case err != nil || !f.gaveZero(flag.Name) || isZero(flag):
		case reason != "":
			err = usage("--%s is empty; %s", flag.Name, reason)
		case flag.Value.Type() == "stringSlice":
			restored, err = append(restored, flag.Name), flag.Value.Set("")
		default:
			restored, err = append(restored, flag.Name), flag.Value.Set(flag.DefValue)
		}
	})
	*request = bound.request
	return restored, err
}

// checkSwitchedOff refuses a switch that was turned off, if something other than
// a row would turn it on again for this request.
func (a *app) checkSwitchedOff(gateway *bridge.Gateway, f *requestFlags, request seam.Request) error {
	if f.gaveZero("network") && request.Permission == seam.FullAccess {
		return usage("--network=false cannot hold under danger-full-access, which has no sandbox; use --permission workspace-write")
	}
	if f.gaveZero("worktree") && request.Fork != "" && request.Workspace == "" {
		// The start itself reports a source that cannot be read.
		if source, _ := gateway.Person(".").Get(request.Fork); source.Worktree != nil {
			return usage("--worktree=false cannot hold, as a fork of %s works in a copy of its worktree; name a directory with --cwd", source.ID)
		}
	}
	if f.gaveZero("auto-review") {
		c, _, err := a.loadConfig()
		if err != nil {
			return err
		}
		if c.Providers[request.Provider].AutoReview {
			return usage("--auto-review=false cannot override providers.%s.autoReview; turn that off in the configuration, or use another provider", request.Provider)
		}
	}
	return nil
}

// adjustRows does both for each row that the MCP door serves. Unless it serves one
// alone, the options only fill the rows' gaps.
func (a *app) adjustRows(gateway *bridge.Gateway, f *requestFlags, compat string) func(string, *seam.Request) error {
	alone := cmp.Or(f.row, f.request.Provider, compat) != ""
	return func(row string, request *seam.Request) error {
		restored, err := f.restoreZeros(request)
		if len(restored) > 0 && !alone {
			return usage("the row %s sets what --%s would clear, and where all rows are served the options only fill their gaps; "+
				"serve it alone with --tool %[1]s, or change the row", row, restored[0])
		}
		return cmp.Or(err, a.checkSwitchedOff(gateway, f, *request))
	}
}
