package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/app/hosts"
)

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [PROVIDER...]",
		Short: "Check each provider's version, login and sandbox",
		Long: `Start each provider as a child would be started, and report its version, its sandbox and the login
that will be billed. With no provider named, also check what setup has registered in each host,
and whether that host can be told when a child is done. Nothing is installed, and no model is asked.
The exit status is 1 if something that is installed, or that you named, has a problem.`,
		Example: "  dsh-gateway doctor\n  dsh-gateway doctor codex --json",
		RunE: a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, names []string) error {
			d, err := a.newDoctor(gateway)
			if err != nil {
				return err
			}
			found := health{Hosts: []doctor.Report{}}
			if found.Providers, err = d.Examine(ctx, names...); err != nil {
				return err
			}
			setup, err := a.newSetup(d)
			if err != nil {
				return err
			}
			for _, host := range hosts.All {
				if len(names) == 0 && host.Found(d.Env) {
					found.Hosts = append(found.Hosts, setup.Check(ctx, host, found.Providers))
				}
			}
			if err := a.report(found, found.print); err != nil {
				return err
			}
			return found.status()
		}),
	}
}

func (a *app) newDoctor(gateway *bridge.Gateway) (doctor.Doctor, error) {
	c, home, err := a.loadConfig()
	if err != nil {
		return doctor.Doctor{}, err
	}
	env := os.Environ()
	return doctor.Doctor{Service: gateway.Service, Rows: c.Providers, Tools: c.Tools, Env: env, Home: home, Runtimes: runtimes.Root(env, home), Profile: a.profile, Wake: c.Wake, OnSettle: c.OnSettle}, nil
}

// health is what doctor reports, and what setup ends with.
type health struct {
	Providers []doctor.Report `json:"providers"`
	Hosts     []doctor.Report `json:"hosts"`
}

func (h health) status() error {
	if doctor.Healthy(h.Providers) && doctor.Healthy(h.Hosts) {
		return nil
	}
	return exitFailed
}

func (h health) print() error {
	var rows [][]string
	add := func(kind string, reports []doctor.Report) {
		for _, report := range reports {
			if report.Status == doctor.Absent {
				rows = append(rows, []string{kind + report.Name, string(report.Status), display.Line(report.Checks[0].Detail)})
				continue
			}
			rows = append(rows, []string{kind + report.Name, string(report.Status), ""})
			for _, check := range report.Checks {
				rows = append(rows, []string{"  " + check.Name, string(check.Status), display.Line(check.Detail)})
			}
		}
	}
	add("", h.Providers)
	add("host ", h.Hosts)
	return display.Table(stdout, rows)
}
